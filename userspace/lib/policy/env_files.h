/* `env.from`. Its variables never enter this process's own environment. */
#pragma once

#include "base/error.h"
#include "rules/policy.h"

/*
 * Sets `ret` to `own` with the variables of the policy's files, and a final NULL: what a command
 * inherits, before `drop`, `keep` and `secrets`.
 */
int env_files_read(const struct policy *policy, char *const *own, struct strlist *ret,
		   struct strlist *notes, struct error *error);
