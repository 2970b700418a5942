/* What a policy says of the real folder's files, by the kernel's own matcher. */
#pragma once

#include "policy/policy.h"
#include "table/mounts.h"
#include "table/words.h"
#include "util/error.h"
#include "util/json.h"

struct guard {
	struct mounts mounts;
	ARRAY(struct words) tables;
};

#define AUTO_GUARD AUTO(guard_done)

/* With several policies, each has to agree. */
int guard_add(struct guard *guard, const struct policy *policy, struct error *error);
void guard_done(struct guard *guard);

/* Paths are absolute, and `mode` gives the type of what lies there. */
bool guard_lets_read(const struct guard *guard, const char *path, mode_t mode);
bool guard_lets_write(const struct guard *guard, const char *path, mode_t mode);
/* Whether nothing beneath this unreadable folder can be read either. */
bool guard_closes(const struct guard *guard, const char *folder);
/* Whether the path is protected, denied or hidden. */
bool guard_restricts(const struct guard *guard, const char *path, mode_t mode);

/* The stored form of a policy's restrictions on files. */
json_t *restrictions_to_json(const struct policy *policy);
int restrictions_from_json(const json_t *json, struct policy *into);
