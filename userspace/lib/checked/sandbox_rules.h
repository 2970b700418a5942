/* A running sandbox's rules, compiled in this process as the daemon compiles them. */
#pragma once

#include "base/mounts.h"
#include "base/u32_array.h"
#include "rules/ceiling.h"

struct sandbox_rules {
	struct policy policy;
	struct ceilings ceilings;
	struct mounts mounts;
	struct u32_array table;
};

/* `shown` is the daemon's reply to `show`. */
int shown_rules_read(const json_t *shown, struct policy *ret, struct ceilings *ret_ceilings,
		     struct error *error);
/* Makes the table from `policy`, or from a looser stand-in for it, and the ceilings that block. */
int sandbox_rules_compile(struct sandbox_rules *rules, const struct policy *policy,
			  struct error *error);
void sandbox_rules_done(struct sandbox_rules *rules);
