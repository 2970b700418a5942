/* From a host's key to its name. Known hosts are often hashed, so names can only be tried. */
#pragma once

#include "decide/signing.h"
#include "signer/host_key.h"

struct host_identity {
	char *name; /* NULL if none is proven */
	uint16_t port;
	bool is_revoked;
};

/* Of several names that the key is proven for, it takes one under which `user` may log in. */
struct host_identity host_identify(const struct host_layers *layers, const struct host_key *key,
				   const char *user);
