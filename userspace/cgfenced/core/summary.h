/*
 * The few members of a policy that root acts on. cgfence-compile checks the whole policy before any
 * of it is enforced.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "rules/policy.h"

/* `ret` needs summary_done() after a failure too. */
int summary_read(const json_t *json, struct policy *ret, struct error *error);
/* Appends the host rules and secrets, without their sources or what they say of requests. */
bool summary_add_hosts(const json_t *json, struct policy *into);
void summary_done(struct policy *summary);
