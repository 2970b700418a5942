/* Remembers where the user's sandboxes could write, so that links planted there are not followed.
 */
#pragma once

#include "policy/policy.h"
#include "util/error.h"

/* Called before a sandbox gets this policy. */
int history_record(const struct policy *policy, struct error *error);
