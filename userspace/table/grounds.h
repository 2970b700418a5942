/* Puts a verdict into words, for `explain` and for events alike. */
#pragma once

#include "cgfence/denial.h"
#include "policy/policy.h"

struct grounds {
	const char *kind;                 /* of the rule that decides: "hide"; NULL if none does */
	const struct rule_source *source; /* of that rule */
	const char *why;                  /* a clause: "the policy hides it" */
};

/* `names` are all the paths at which the host shows the file; `rights` are the table's. */
struct grounds path_grounds(const struct policy *policy, const struct strlist *names,
			    bool is_folder, unsigned int rights, unsigned int need);
struct grounds address_grounds(const struct policy *policy, const struct endpoint *to);
struct grounds cause_grounds(enum cause cause);
/* "hide ~/.ssh", or NULL. The caller frees it. */
char *grounds_rule(const struct grounds *grounds);
