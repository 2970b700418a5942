/* The variables that a sandbox did not get. */
#pragma once

#include "rules/policy.h"

/* Names them and the fix, safe on a terminal; "" if there are none. The caller frees it. */
NEVER_NULL char *dropped_in_words(const struct policy *policy);
