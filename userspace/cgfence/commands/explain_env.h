/* `explain env`: which of this process's variables a sandbox would not get, and why. */
#pragma once

#include "rules/policy.h"

/* `pattern` is a name, with * and ?. Prints no value. Returns the exit status. */
int explain_variables(const struct policy *policy, const char *pattern, bool as_json);
