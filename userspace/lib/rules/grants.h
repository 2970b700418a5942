/* Rules added to a running sandbox, for a time or until it ends. */
#pragma once

#include "base/boot_time.h"
#include "rules/json.h"

struct granted_rules {
	uint64_t expires; /* CLOCK_BOOTTIME in nanoseconds, or NEVER */
	struct policy rules;
};

struct grant_list {
	struct granted_rules *items;
	size_t count, capacity;
};

/* The policy as it is with those grants that are still in force at `moment`. */
void policy_with_grants(const struct policy *policy, const struct grant_list *grants,
			uint64_t moment, struct policy *ret);
int grant_list_from_json(const json_t *list, struct grant_list *ret, struct error *error);
void grant_list_done(struct grant_list *grants);
