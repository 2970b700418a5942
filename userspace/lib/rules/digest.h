/* A policy as `start` and `reload` events record it. */
#pragma once

#include "rules/json.h"

/* What it allows, without where each rule was written or the values of the variables it sets. */
json_t *rules_to_json(const struct policy *policy);
