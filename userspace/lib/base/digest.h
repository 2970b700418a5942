/* SHA-256 as events show it. */
#pragma once

#include "base/json.h"

#define DIGEST_TEXT_BYTES (sizeof("sha256:") + 64)
#define JSON_CANONICAL (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_SORT_KEYS)

void text_digest(const char *text, char ret[static DIGEST_TEXT_BYTES]);
/* Of its canonical text. */
void json_digest(const json_t *json, char ret[static DIGEST_TEXT_BYTES]);
