/* From sources to the ceilings of one sandbox. Runs with its owner's rights. */
#pragma once

#include "policy/resolve/resolve.h"
#include "rules/ceiling.h"

/*
 * Takes the request's `workspace`, `tmp`, `uid` and `copy_mapping`; and `home`, which must come
 * from the user database and is NULL if that has none.
 */
int ceilings_resolve(const json_t *sources, const struct policy_spec *spec, struct ceilings *ret,
		     struct error *error);
/* The same with the home of request->uid. */
int ceilings_resolve_for_user(const json_t *sources, const struct policy_spec *spec,
			      struct ceilings *ret, struct error *error);
/* Whether it resolves and compiles for a made-up user. `warnings` gains what looks like a slip. */
int ceiling_check(const json_t *source, struct strlist *warnings, struct error *error);
