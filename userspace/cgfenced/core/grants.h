/* Rules added to a running sandbox, for a time or until it ends. */
#pragma once

#include "base/boot_time.h"
#include "rules/json.h"

struct grant {
	char *id, *access, *target;
	uid_t by;
	uint64_t expires; /* CLOCK_BOOTTIME in nanoseconds, or NEVER */
	struct policy rules;
};

struct grant_list {
	struct grant *items;
	size_t count, capacity;
};

bool grant_is_in_force(const struct grant *grant, uint64_t moment);
/* "read", "write" or "reach". */
const char *access_verb(const char *access);
/* The policy as it is with those grants that are still in force at `moment`. */
void policy_with_grants(const struct policy *policy, const struct grant_list *grants,
			uint64_t moment, struct policy *ret);
/* The `grant` object of the protocol. */
json_t *grant_describe(const struct grant *grant);
json_t *grant_list_to_json(const struct grant_list *grants);
int grant_list_from_json(const json_t *list, struct grant_list *ret, struct error *error);
/* Moves the grant out of the list. */
struct grant grant_list_take(struct grant_list *grants, size_t index);
void grant_done(struct grant *grant);
void grant_list_done(struct grant_list *grants);
