/* The wording of a refusal by `require`. */
#pragma once

#include "base/json.h"
#include "eventlog/denial_record.h"
#include "rules/policy.h"

/* Adds the wording of a `denial` event. `rules` are those of require_add_rules(). */
void unconfined_describe(json_t *event, const struct denial *denial, const struct policy *rules,
			 const struct mounts *host);
