/* minisign's public keys. */
#pragma once

#include <stdint.h>

#include "base/json.h"
#include "policy/parse/schema.h"

struct public_key {
	char algorithm[2];
	uint8_t id[8], key[32];
};

/* Takes only text that comes to exactly `size` bytes. */
bool base64_read(const char *text, void *ret, size_t size);
bool public_key_read(const char *text, struct public_key *ret);
/* An item of a list of keys in YAML. Appends its text to `keys`. */
int public_key_parse(struct parser *parser, const struct key *key, const struct node *value,
		     json_t *keys);
