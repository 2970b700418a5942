/* The public keys and certificates of SSH servers (RFC 4253, 5656, 8332, 8709; PROTOCOL.certkeys).
 */
#pragma once

#include <time.h>

#include "base/wire.h"

struct host_key {
	struct buffer plain; /* the key without any certificate */
	/* These are empty unless it has a host's certificate that is signed, and in force. */
	struct buffer authority;
	struct buffer principals; /* strings */
};

#define AUTO_HOST_KEY AUTO(host_key_done)

/* False if it is malformed or of an unknown type. `ret` needs host_key_done() either way. */
bool host_key_parse(struct wire blob, time_t now, struct host_key *ret);
void host_key_done(struct host_key *key);
/* `key` has no certificate. */
bool signature_verifies(struct wire key, struct wire signature, struct wire data);
/* "SHA256:...", as OpenSSH shows it. The caller frees it. */
NEVER_NULL char *key_fingerprint(struct wire key);
