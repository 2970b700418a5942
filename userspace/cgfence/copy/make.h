/* Making a copy, with the user's own rights, of what a sandbox could read in the real folder. */
#pragma once

#include "cgfence/copy/content.h"
#include "cgfence/copy/store.h"

/* `live` is the policy without --copy. On failure nothing is left. `ret` comes back locked. */
int copy_make(const char *name, const struct policy_spec *spec, const struct policy *live,
	      struct transfer *transfer, struct copy *ret, size_t *ret_left_out,
	      struct error *error);
/* Stores the policy that the copy is about to run under, for `apply` to hold to. */
int copy_note_policy(struct copy *copy, const struct policy_spec *spec, const struct policy *live,
		     struct error *error);
/* Makes `request` one for the copy. */
void copy_redirect(const struct copy *copy, struct policy_spec *spec);
