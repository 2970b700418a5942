/*
 * The state of cgfence-gateway. For one user's sandboxes it resolves names, takes over connections
 * to the addresses that it gave out, and holds each to the name that the client asks for. It runs
 * on one libevent loop, needs no privilege, and keeps nothing on disk.
 */
#pragma once

#include <event2/event.h>
#include <openssl/ssl.h>
#include <sys/queue.h>

#include "base/error.h"
#include "cgfence/maps.h"
#include "gateway/dns/upstream.h"
#include "process/message.h"

#define SPARE_PIPES 4

/* A message from the daemon is handled before any query that follows it. */
enum priority {
	PRIORITY_DAEMON,
	PRIORITY_SANDBOX,
	PRIORITY_COUNT,
};

/* All zeroes is no proxy, the system's trust store and the limits of network_limits.h. */
struct gateway_settings {
	uint8_t proxy_address[16];
	uint16_t proxy_port;
	const char *proxy_login; /* "USER:PASSWORD" */
	const char *ca_file;     /* trusted beside the system's authorities */
	unsigned connections, sandbox_connections, sandbox_streams;
	int handshake_ms; /* to send a ClientHello or a request's head, and to reach a server */
	int silence_ms;   /* with no byte moving either way */
};

/* The socket to the daemon. */
struct link {
	struct event *readable, *writable; /* NULL once it has closed */
	struct outbox outbox;
	bool has_lost; /* some sandbox may have lost denials to tell of */
};

struct gateway {
	struct event_base *base;
	struct link link;
	struct upstream upstream;
	int orig_dsts;
	uint64_t tickets;

	struct gateway_settings settings; /* without its texts, and with no limit left at zero */
	json_t *settings_message;
	struct strlist no_proxy;
	char *proxy_credential; /* in base64, or NULL */
	bool proxy_is_known;    /* its address, that is */
	struct event *proxy_timer;
	SSL_CTX *hello, *serving, *verifying; /* each made when first needed */

	struct sandbox *slots[SLOT_COUNT];
	LIST_HEAD(, sandbox) sandboxes;
	LIST_HEAD(, quota) quotas;
	size_t connection_count;
	int spare_pipes[SPARE_PIPES][2];
	size_t spare_pipe_count;

	struct event *exit_timer;
	bool is_draining;
	int64_t drain_deadline;
};

/* Ignores SIGPIPE for the process. `base` must use epoll. */
NEVER_NULL struct gateway *gateway_new(struct event_base *base);
/* Copies the settings; on failure the old ones stay. Open connections are left alone. */
int gateway_configure(struct gateway *gateway, const struct gateway_settings *settings,
		      struct error *error);
void gateway_free(struct gateway *gateway);
/*
 * Takes no new connection, lookup or request, since nobody will say when the rules change. Requests
 * under way and tunnels run to their end.
 */
void gateway_drain(struct gateway *gateway);
/* Has the loop end once there is no more work. Call it when a sandbox or connection comes or goes.
 */
void gateway_plan_exit(struct gateway *gateway);
