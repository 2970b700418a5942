#pragma once

#include "rules/policy.h"

/* In a copy: has what led into the real folder, be it a variable or an editable install, lead here.
 */
void copy_environment_redirect(const struct policy *policy, struct strlist *environment);
