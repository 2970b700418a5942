/* The line with which `run` opens. */
#pragma once

#include "rules/policy.h"

/* `granted` lists remembered grants, in words. Not escaped. The caller frees it. */
NEVER_NULL char *banner_text(const char *name, const struct policy *policy,
			     const struct strlist *granted);
