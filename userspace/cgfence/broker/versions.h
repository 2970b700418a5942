/* The versions that a path has in the user's commits, found only as far as they are asked for. */
#pragma once

#include "cgfence/broker/commits.h"

struct version {
	mode_t mode; /* git's; 0 where a commit lacks the path */
	char id[GIT_ID_BYTES];
};

struct versions {
	struct objects objects;
	struct commits commits;
	struct strmap by_path;
	ARRAY(struct version_list *) lists;
};

/* `path` starts at the checkout's top, with no slash. False past the last version. */
bool version_at(struct versions *versions, const char *path, size_t index, struct version *ret);
void versions_done(struct versions *versions);
