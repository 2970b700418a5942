/* The grants that a sandbox starts with: those of `always`, --grant-read and --grant-write. */
#pragma once

#include "cgfence/options/options.h"
#include "rules/policy.h"

#define TAKES_FIRST_GRANTS (TAKES(FIRST_GRANT_READ) | TAKES(FIRST_GRANT_WRITE))

/* `given` gets each in words. What is remembered and cannot be given only becomes a note. */
int first_grants_give(const struct arguments *arguments, const char *sandbox_id,
		      const struct policy *policy, struct strlist *given, struct strlist *notes,
		      struct error *error);
