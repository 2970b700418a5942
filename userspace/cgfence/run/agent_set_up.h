/* What agents need beyond their command line: variables, folders and copies. */
#pragma once

#include "cgfence/login/find.h"
#include "cgfence/run/agent_copies.h"
#include "policy/resolve/resolve.h"

struct agent_launch {
	const struct policy_spec *request;
	struct rule_stack rules;
	bool is_plain;        /* no hook is wanted */
	bool in_codex_folder; /* that a parent sandbox was given */
	const struct agent_logins *logins;
	struct strlist *words, *environment, *notes;
	struct agent_copies *copies;
};

/* Before the policy is resolved. */
void agent_widen_request(char *const *words, struct policy_spec *request);
/* Once the command line and the environment are composed. */
void agent_set_up(const struct agent_launch *launch);
