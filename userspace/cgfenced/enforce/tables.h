/* Has cgfence-compile make a sandbox's table, and checks what comes back. */
#pragma once

#include "cgfenced/core/sandbox.h"

enum compile_flag {
	COMPILE_WIDENS = 1 << 0,
	COMPILE_GRANTING = 1 << 1,
	COMPILE_STARTING = 1 << 2,
};

/* The job's input, with `rules` in place of the sandbox's own. */
NEVER_NULL char *table_question(const struct sandbox *sandbox, const struct rule_set *rules,
				unsigned int flags);
/* Checks the job's result, and notes in `rules` what it says of them. */
int table_take(struct sandbox *sandbox, struct rule_set *rules, struct job_result *result,
	       struct error *error);
/* Switches to a table that was taken. */
int table_install(const struct kernel *kernel, uint32_t handle, struct job_result *result,
		  struct error *error);
/* Gives a `start` or `reload` event the whole effective policy. */
void table_add_rules(json_t *event, const struct sandbox *sandbox, const struct job_result *result);
/* Gives the test denial its table. */
int table_prepare_probe(const struct kernel *kernel, struct error *error);
