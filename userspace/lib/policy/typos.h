/* Paths that are valid, but probably not what their author meant. */
#pragma once

#include "rules/policy.h"

/* Appends "ORIGIN: what looks wrong; the fix" for each. Looks at the files of this machine. */
void policy_typos(const struct policy *policy, struct strlist *ret);
