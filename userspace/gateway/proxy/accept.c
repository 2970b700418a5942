#include "gateway/proxy/accept.h"

#include "gateway/proxy/authorize.h"
#include "gateway/proxy/sniff.h"

/* The last quarter of a user's connections is kept for sandboxes that have fewer than this. */
#define MODEST_CONNECTIONS 16

char *limit_met(const struct quota *quota, enum quota_kind kind)
{
	const struct gateway *gateway = quota->gateway;
	const size_t all = gateway->settings.connections;
	const size_t of_user =
		quota->used[QUOTA_CONNECTIONS] + quota->used[QUOTA_STREAMS] < MODEST_CONNECTIONS
			? all
			: all / 4 * 3;

	if (!quota_has_room(quota, kind))
		return xasprintf("%zu " QUOTA_OF_SANDBOX, quota_limit(quota, kind));
	if (gateway->connection_count >= of_user)
		return xasprintf("%zu " QUOTA_OF_USER, of_user);
	return NULL;
}

void connection_accept(struct sandbox *sandbox, int fd, const struct orig_dst *orig_dst)
{
	AUTO_FREE char *limit = limit_met(sandbox->quota, QUOTA_CONNECTIONS);
	struct connection *connection = connection_new(sandbox, fd, orig_dst);

	if (!connection)
		return;
	if (limit) {
		free(report_refusal(connection, NULL, NULL,
				    "too many web connections are open: the limit is %s", limit));
		connection_free(connection);
		return;
	}
	sniff_begin(connection);
	connection_run(connection);
}
