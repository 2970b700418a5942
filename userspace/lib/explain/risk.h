/* Which grants a model is not to be pointed to, and a person is to be warned of. */
#pragma once

#include "rules/policy.h"

bool path_looks_like_a_credential(const char *path);
/* A clause that says why lifting a restriction of this kind is unwise. */
NEVER_NULL const char *restriction_risk(enum rule_kind kind);
/* The same for a grant, or NULL if it is ordinary. `access` is the name of its flag. */
const char *access_risk(const struct policy *policy, const char *access, const char *target,
			bool is_folder);
