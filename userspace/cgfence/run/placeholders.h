/* Keeps the values of `secrets` out of a sandbox. */
#pragma once

#include "rules/json.h"

struct placeholders {
	const struct policy *policy;
	const json_t *request; /* of `start`, which is logged and recorded */
	bool nested;
	const struct strlist *inherited; /* the variables that hold the real values */
};

/*
 * Puts a stand-in wherever `environment` holds a secret, and makes the `secrets` member of `start`.
 * Fails if a value would get in another way.
 */
int stand_ins_make(const struct placeholders *placeholders, struct strlist *environment,
		   struct strlist *notes, json_t *into, struct error *error);
