/* A sandbox's certificate authority. It does no work until it is first used. */
#pragma once

#include <openssl/x509.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "cgfence/network_limits.h"

#define AUTHORITY_KEPT_LEAVES 16

struct leaf {
	char *name;
	X509 *certificate;
	time_t made;
};

/* All zeroes but for the seed is ready. */
struct authority {
	uint8_t seed[AUTHORITY_SEED_BYTES];
	EVP_PKEY *key, *leaf_key;
	X509 *certificate;
	struct leaf leaves[AUTHORITY_KEPT_LEAVES];
	unsigned leaves_made;
};

/* A certificate for `name` and `leaf_key`, lent until the next call. NULL if OpenSSL fails. */
X509 *authority_vouch(struct authority *authority, const char *name);
/* As PEM, for the caller to free. The key follows from the seed. NULL if OpenSSL fails. */
char *authority_certificate(const uint8_t seed[AUTHORITY_SEED_BYTES]);
/* False unless `hex` is a whole seed. */
bool authority_seed_parse(const char *hex, uint8_t ret[AUTHORITY_SEED_BYTES]);
void authority_done(struct authority *authority);
