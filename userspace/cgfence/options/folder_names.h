/* Whether rules can be applied to the names in a folder. */
#pragma once

#include "base/error.h"
#include "rules/policy.h"

enum folder_names {
	NAMES_EXACT,
	NAMES_FOLDED_UNSEEN, /* by a host or a server, without the kernel's knowing */
	NAMES_REFUSED,       /* the hooks refuse whatever the name has a say in */
};

struct names_finding {
	enum folder_names names;
	bool folds_case;
	char *why;       /* a clause, unless they are exact */
	const char *fix; /* a sentence */
};

#define AUTO_NAMES_FINDING AUTO(names_finding_done)

/* A folder that does not exist yet is judged by the nearest one that does. */
struct names_finding folder_names_examine(const char *folder);
/* Refuses a workspace in which the command would start, and then be refused every file. */
int folder_names_check(const struct policy *policy, struct strlist *notes, struct error *error);
void names_finding_done(struct names_finding *finding);
