/* Rules that are valid, but open more than their author may think. */
#pragma once

#include "rules/policy.h"

/* Appends "ORIGIN: what it opens, and the fix" for each drop box and way out. */
void policy_warnings(const struct policy *policy, struct strlist *ret);
