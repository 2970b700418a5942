/* A resolved policy, told as what the sandbox can and cannot do. */
#pragma once

#include "base/json.h"
#include "rules/policy.h"

/* In short, or with `every_rule` a line for each rule and its origin. */
void boundary_print(const struct policy *policy, bool every_rule);
/* A list of { kind, variant if any, target, except, files_only, text, origin, reason }. */
json_t *boundary_to_json(const struct policy *policy);
/* "192.0.2.0/24:80-90", "[2001:db8::1]:*". The caller frees it. */
NEVER_NULL char *boundary_destination(const struct address_rule *rule);
