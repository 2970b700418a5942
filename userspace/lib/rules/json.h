/* Policies and requests as JSON, for the control socket and the daemon's records. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "rules/policy.h"
#include "rules/spec.h"

json_t *policy_to_json(const struct policy *policy);
/* Trusts nothing: on success every invariant of policy.h and every limit holds. */
int policy_from_json(const json_t *json, struct policy *ret, struct error *error);
/*
 * Appends the `hosts` and `secrets` of a policy's JSON; a missing list is empty. It checks types
 * only, and no name is NULL. After a failure `into` is fit only for policy_done().
 */
int host_rules_from_json(const json_t *json, struct policy *into);
/* The same, and `addresses` and `signing`. */
int network_rules_from_json(const json_t *json, struct policy *into);

json_t *policy_spec_to_json(const struct policy_spec *spec);
int policy_spec_from_json(const json_t *json, struct policy_spec *ret, struct error *error);
