/* What the layers say of one use of the user's keys. */
#pragma once

#include "decide/hosts.h"
#include "rules/signing.h"

struct key_request {
	enum key_use use;
	const char
		*name; /* the host, namespace or kind of object; NULL for a host that is unproven */
	const char *user; /* of a login; NULL if it cannot be seen */
	uint16_t port;    /* the same, or 0 */
};

/* Why a use is refused. */
enum key_fault {
	KEY_UNLISTED,
	KEY_WEB_PORT,
	KEY_UNKNOWN_HOST,
	/* The rest hold in audit mode too. */
	KEY_REVOKED_HOST,
	KEY_UNBOUND,
	KEY_FORWARDED,
	KEY_OTHER_DATA,
	KEY_NOT_GITS,
	KEY_MANAGEMENT,
	KEY_NO_AGENT,
	KEY_GNUPG_IN_REACH,
	KEY_FAULT_COUNT,
};

/* The rule of this policy that lists it, or NULL. */
const struct signing_rule *find_signing_rule(const struct policy *policy,
					     const struct key_request *request);
/* The layer to cite, or NULL if all agree. It is in audit mode only if all that object are. */
const struct host_layer *signing_objector(const struct host_layers *layers,
					  const struct key_request *request);

/* For a login, [USER@]HOST[:PORT]. The caller frees it. */
NEVER_NULL char *key_request_target(const struct key_request *request);
/* The FACTS of a denial. */
json_t *key_denial_facts(const struct key_request *request, enum key_fault fault);
/* KEY_FAULT_COUNT for an unknown word. */
enum key_fault key_fault_named(const char *word);
