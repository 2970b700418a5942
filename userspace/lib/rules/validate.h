/* The invariants of policy.h and the limits, checked on both sides of the control socket. */
#pragma once

#include "base/error.h"
#include "rules/policy.h"

/* -E2BIG past a limit, otherwise -EINVAL. */
int policy_validate(const struct policy *policy, struct error *error);
/* Whether `path` is absolute, within the limits, and free of empty, "." and ".." names. */
bool path_is_normal(const char *path);
