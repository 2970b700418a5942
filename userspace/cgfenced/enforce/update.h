/* Changing what a running sandbox may do. A change that fails leaves everything as it was. */
#pragma once

#include "cgfenced/core/sandbox.h"

/* Both take what they are given only on success. */
int update_policy(struct sandbox *sandbox, struct policy *policy, struct error *error);
int update_grant(struct sandbox *sandbox, struct grant *grant, const char *answers,
		 struct error *error);
int update_revoke(struct sandbox *sandbox, const char *id, uid_t by, struct error *error);
/* Arranges to notice the next of its deadlines, which the kernel keeps in any case. */
void deadlines_watch(struct sandbox *sandbox);
/* Swaps `ceilings` with the sandbox's own, unless it fails. `digest` is that of their sources. */
int update_ceilings(struct sandbox *sandbox, struct ceilings *ceilings, const char *digest,
		    struct error *error);
