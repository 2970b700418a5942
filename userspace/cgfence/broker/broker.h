/*
 * The process beside `run`, with the user's rights and outside the sandbox, that makes git's
 * changes to protected files once it has checked them. docs/git.md has the rules.
 */
#pragma once

#include <sys/types.h>

#include "base/strlist.h"
#include "rules/policy.h"

struct broker {
	pid_t pid;
	int control;
};

struct broker_plan {
	const struct policy *policy;
	const struct strlist *write_folders;
	const char *sandbox_id, *sandbox_name;
};

#define BROKER_INIT ((struct broker){ .control = -1 })

/* Comes before the sandbox's first instruction. Without a broker, git fails where it needs one. */
void broker_start(const struct broker_plan *plan, struct broker *ret, struct strlist *notes);
/* `is_over` if no process of the sandbox is left. Appends the closing lines. */
void broker_finish(struct broker *broker, bool is_over, struct strlist *lines);
