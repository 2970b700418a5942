/* Gemini CLI takes its hook and its trusted folders from files that variables name. */
#pragma once

#include "cgfence/run/agent_copies.h"
#include "rules/policy.h"

void gemini_add_hook(const struct policy *policy, struct strlist *environment,
		     struct strlist *notes);
/* If the policy has moved its list of trusted folders into the project's state. */
void gemini_plan_copies(const struct policy *policy, const struct strlist *environment,
			struct agent_copies *copies);
