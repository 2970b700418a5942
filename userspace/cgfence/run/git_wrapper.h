/* Puts cgfence's `git` first on a sandbox's PATH. */
#pragma once

#include "rules/ceiling.h"

/* Not if there is no git, if nothing is refused, or if the rules would not let it start. */
void git_wrapper_offer(const struct policy *policy, const struct ceilings *ceilings,
		       struct strlist *environment, struct strlist *notes);
