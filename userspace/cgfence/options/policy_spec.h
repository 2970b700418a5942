/* From the policy options of a command line to a policy request. */
#pragma once

#include "cgfence/options/options.h"
#include "policy/resolve/resolve.h"

/* The caller's home folder, or "/" if there is none. The caller frees it. */
NEVER_NULL char *own_home(void);
/* Starts a relative path at the current folder, and ~ at `home`. Follows no link. */
int path_from_argument(const char *argument, const char *home, char **ret, struct error *error);
int request_add_policy(struct policy_request *request, const char *argument, struct error *error);
/* Fills in all but `tmp`. `uid` and `home` are the sandbox's owner's. */
int request_from_arguments(const struct arguments *arguments, uid_t uid, const char *home,
			   struct policy_request *ret, struct error *error);
/* For the caller, with a stand-in for ${tmp}: what `run` would ask for, without running. */
int request_for_trial(const struct arguments *arguments, struct policy_request *ret,
		      struct error *error);
/* Refuses a workspace that holds the home folder, unless --workspace named it. */
int request_check_workspace(const struct arguments *arguments, const struct policy_request *request,
			    struct error *error);
int request_resolve(struct policy_request *request, struct policy *ret, struct strlist *notes,
		    struct error *error);
