/* From the policy options of a command line to a policy spec. */
#pragma once

#include "cgfence/options/options.h"
#include "policy/resolve/resolve.h"

/* The caller's home folder, or "/" if there is none. The caller frees it. */
NEVER_NULL char *own_home(void);
/* Starts a relative path at the current folder, and ~ at `home`. Follows no link. */
int path_from_argument(const char *argument, const char *home, char **ret, struct error *error);
int spec_add_policy(struct policy_spec *spec, const char *argument, struct error *error);
/* Fills in all but `tmp`. `uid` and `home` are the sandbox's owner's. */
int spec_from_arguments(const struct arguments *arguments, uid_t uid, const char *home,
			struct policy_spec *ret, struct error *error);
/* For the caller, with a stand-in for ${tmp}: what `run` would ask for, without running. */
int spec_for_trial(const struct arguments *arguments, struct policy_spec *ret, struct error *error);
/* Refuses a workspace that holds the home folder, unless --workspace named it. */
int spec_check_workspace(const struct arguments *arguments, const struct policy_spec *spec,
			 struct error *error);
int spec_resolve(struct policy_spec *spec, struct policy *ret, struct strlist *notes,
		 struct error *error);
