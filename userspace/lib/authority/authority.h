/* A sandbox's certificate authority. It does no work until it is first used. */
#pragma once

#include <openssl/x509.h>

#include "gateway/gateway.h"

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
void authority_done(struct authority *authority);
