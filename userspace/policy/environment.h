/* The `env` section. */
#pragma once

#include "policy/policy.h"

/* Appends to `ret` what the command gets of `inherited`: `drop`, `keep`, TMPDIR, then `set`. */
void policy_environment(const struct policy *policy, char *const *inherited, struct strlist *ret);
