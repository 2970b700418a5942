/* A table whose stages let grants and sandboxes end on time without the daemon. */
#pragma once

#include "rules/ceiling.h"
#include "rules/grants.h"
#include "table/compile.h"

struct granted_policy {
	struct policy policy;
	struct grant_list grants;
};

struct stack {
	ARRAY(struct granted_policy) layers; /* the sandbox's own comes first */
	struct ceilings ceilings;
	struct mounts mounts;
	uint64_t expires;
	enum row_kind rows;
};

#define AUTO_STACK AUTO(stack_done)

int stack_from_json(const json_t *input, struct stack *ret, struct error *error);
int stack_compile(const struct stack *stack, struct u32_array *table, struct error *error);
void stack_done(struct stack *stack);
