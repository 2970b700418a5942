/* A policy as `start` and `reload` events record it. */
#pragma once

#include "rules/json.h"

#define DIGEST_TEXT_BYTES (sizeof("sha256:") + 64)

/* What it allows, without where each rule was written or the values of the variables it sets. */
json_t *rules_to_json(const struct policy *policy);
/* Of the rules' JSON, compact, in ASCII and with sorted keys. */
void rules_digest(const json_t *rules, char ret[static DIGEST_TEXT_BYTES]);
