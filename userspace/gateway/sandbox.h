/* A sandbox, as the gateway knows it. */
#pragma once

#include "authority/authority.h"
#include "decide/hosts.h"
#include "decide/leases.h"
#include "gateway/description.h"
#include "gateway/proxy/secrets.h"
#include "gateway/quota.h"

#define RECENT_REFUSALS 4

struct sandbox {
	LIST_ENTRY(sandbox) siblings;
	struct gateway *gateway;
	uint32_t handle;
	struct description description;
	struct quota *quota; /* NULL until it has been described; till then it has no listeners */
	struct authority authority;
	const struct leases *leases; /* or NULL */

	/* These follow from its own description and its ancestors'. No layers: nothing is allowed.
	 */
	struct host_layers layers;
	struct secrets secrets;

	struct event *listeners[LISTENER_COUNT];
	struct event *accept_timer;
	LIST_HEAD(, connection) connections;
	LIST_HEAD(, lookup) lookups;
	LIST_HEAD(, stream) streams;

	char *refused[RECENT_REFUSALS];
	unsigned int refusals;
	uint64_t lost_denials;
	struct strlist unreached; /* the targets that were reported in the present second */
	int64_t unreached_until;
};

struct sandbox *gateway_find_sandbox(const struct gateway *gateway, uint32_t handle);
/* Takes a `sandbox` message's descriptors. After a failure the sandbox is refused everything. */
int sandbox_announce(struct gateway *gateway, uint32_t handle, struct message *message);
/* Closes all that it has open, and frees it. */
void sandbox_end(struct sandbox *sandbox);
