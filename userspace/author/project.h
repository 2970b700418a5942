/* What `init` makes of a project and of the user's own tool settings. */
#pragma once

#include "author/sketch.h"

struct project {
	const char *workspace, *home; /* without symlinks */
	char *const *environment;
};

void project_sketch(const struct project *project, struct sketch *sketch);
