/* Fetches the token for `code_host` outside the sandbox, and asks the server what the rules need.
 */
#pragma once

#include "rules/policy.h"
#include "rules/spec.h"

struct code_host_login {
	const char *variable; /* NULL if there is no token */
	char *user, *token;
};

/* Fills spec->code_host, after which the policy has to be resolved again. */
void code_host_ask(const struct policy *policy, struct policy_spec *spec,
		   struct code_host_login *ret, struct strlist *notes);
/* Has git and gh use the variable, which is to hold a stand-in. */
void code_host_offer(const struct policy *policy, const struct code_host_login *login,
		     struct strlist *environment);
void code_host_login_done(struct code_host_login *login);
