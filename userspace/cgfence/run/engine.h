/* Starts the filter that stands between a sandbox and the user's container engine. */
#pragma once

#include "rules/verdicts.h"

/* If the policy lists the filter's socket. `has_authority` once trust_write() has made its files.
 */
void engine_filter_start(struct rule_stack rules, const char *sandbox_id, bool nested,
			 bool has_authority, struct strlist *notes);
