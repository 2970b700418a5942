/* Gives a sandbox the stand-ins for the logins in files, and starts their keepers. */
#pragma once

#include "base/error.h"
#include "cgfence/login/find.h"

/* Adds to `secrets`, the member of `start`. */
int agent_logins_hand_over(struct rule_stack rules, struct agent_logins *logins,
			   struct strlist *environment, json_t *secrets, struct error *error);
void agent_logins_start_keepers(const struct policy *policy, const struct agent_logins *logins,
				struct strlist *notes);
