/*
 * Fills the ${git_...} variables. A sandbox may have written anything that is read here, so what
 * is found is protected freely, and granted only where files out of its reach vouch for it.
 */
#pragma once

#include "policy/expand.h"
#include "policy/route.h"

struct git_survey {
	const struct variables *variables;
	struct route_cache *cache;
	struct strlist *sets; /* indexed by enum path_set */
	struct strlist *notes;
	struct strmap listed;
	struct strlist user_hooks; /* relative values of core.hooksPath, for every repository */
	size_t visits, bytes;
};

/* The user's and the machine's configuration. Comes first. */
void git_survey_user(struct git_survey *survey);
/* The repository that `folder` is in. Only the workspace's is granted. */
int git_survey_folder(struct git_survey *survey, const char *folder, bool is_workspace,
		      struct error *error);
void git_survey_done(struct git_survey *survey);
