/* What a policy and the ceilings over it will say of a real path, without compiling them. */
#pragma once

#include "rules/ceiling.h"

struct rule_stack {
	const struct policy *policy;
	const struct ceilings *ceilings;
};

bool rules_let_read(struct rule_stack rules, const char *path, bool is_folder);
bool rules_let_write(struct rule_stack rules, const char *path, bool is_folder);
bool rules_let_run(struct rule_stack rules, const char *program);
/* Whether something beneath the folder may be less readable than the folder itself. */
bool rules_vary_beneath(struct rule_stack rules, const char *folder);
