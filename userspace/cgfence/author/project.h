/* What `init` makes of a project and of the user's own tool settings. */
#pragma once

#include "cgfence/author/draft.h"

struct project {
	const char *workspace, *home; /* without symlinks */
	char *const *environment;
};

void project_draft(const struct project *project, struct draft *draft);
