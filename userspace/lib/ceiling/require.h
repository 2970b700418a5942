/* `require`: the programs that start only inside a sandbox. */
#pragma once

#include "base/mounts.h"
#include "base/u32_array.h"
#include "policy/parse/schema.h"

/* Checks one entry of a `require` list, and appends it. */
int require_parse_entry(struct parser *parser, const struct key *key, const struct node *value,
			struct strlist *list);
/* Appends its rules: of RULE_EXEC_DENY, or on trial of RULE_EXEC_ALLOW. */
int require_add_rules(struct policy *rules, const struct strlist *entries, bool trial,
		      struct error *error);
/* Appends rules for where root's symlinks lead. Only this looks at the disk. */
void require_add_targets(struct policy *rules);
/* The table that bpf/fs/require.bpf.c reads. */
int require_compile(const struct policy *rules, const struct mounts *host, struct u32_array *ret,
		    struct error *error);
