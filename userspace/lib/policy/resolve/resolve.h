/* From what the user asked for to a resolved policy. Runs with the user's rights. */
#pragma once

#include "base/error.h"
#include "rules/policy.h"
#include "rules/spec.h"

/* `notes` gains a line for each thing the user should know, such as a rule that was left out. */
int policy_resolve(struct policy_spec *spec, struct policy *ret, struct strlist *notes,
		   struct error *error);
