/* Puts a verdict into words, for `explain` and for events alike. */
#pragma once

#include "cgfence/denial.h"
#include "rules/policy.h"

struct reason {
	const char *kind;                 /* of the rule that decides: "hide"; NULL if none does */
	const struct rule_source *source; /* of that rule */
	const char *why;                  /* a clause: "the policy hides it" */
	/* The ceiling that objects, or NULL. Without a `source`, `kind` names its allow-list. */
	const struct policy *ceiling;
	enum rule_kind rule_kind; /* if `source` is that of a path rule */
};

/* `names` are all the paths at which the host shows the file; `rights` are the table's. */
struct reason path_reason(const struct policy *policy, const struct strlist *names, bool is_folder,
			  unsigned int rights, unsigned int need);
struct reason address_reason(const struct policy *policy, const struct endpoint *to);
/* The same, but a rule that allows is not cited. */
struct reason address_denial_reason(const struct policy *policy, const struct endpoint *to);
/* These set `ceiling` if it objects. `held` are rights that the file is known to have anyway. */
struct reason ceiling_path_reason(const struct policy *ceiling, const struct strlist *names,
				  bool is_folder, unsigned int held, unsigned int need);
/* `name` is the host name by which the sandbox knows the address, or NULL. */
struct reason ceiling_address_reason(const struct policy *ceiling, const struct endpoint *to,
				     const char *name);
struct reason ceiling_listen_reason(const struct policy *ceiling, uint32_t port);
struct reason cause_reason(enum cause cause);
/* What the name of a rule of this layer starts with: "ceiling: ", "trial: " or nothing. */
const char *rule_prefix(const struct policy *layer);
/* "hide ~/.ssh", "ceiling: files.write", or NULL. The caller frees it. */
char *reason_rule(const struct reason *reason);
