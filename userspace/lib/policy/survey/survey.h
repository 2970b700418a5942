/*
 * Finds out what would run in a workspace, and fills the ${git_...}, ${script...} and ${path_...}
 * variables. It reads files and runs nothing. A sandbox may have written any of them, so it never
 * fails, does a bounded amount of work, and grants only where files out of reach vouch for it.
 */
#pragma once

#include "policy/parse/expand.h"
#include "policy/resolve/resolution.h"

/* For the rules with `unless_committed`. */
struct committed {
	struct strlist patterns; /* each last name starts with a byte that is no wildcard */
	struct strlist files;    /* those that match one, and hold what git's index says */
};

/* `starts` is the workspace, then the --write folders. `sets` is indexed by enum path_set. */
void survey_run(const struct variables *variables, const struct strlist *starts,
		struct resolution_cache *cache, struct strlist *sets, struct committed *committed,
		struct strlist *notes);
