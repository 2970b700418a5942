/*
 * Between cgfenced and cgfence-gateway: one JSON object a packet, told apart by `op`.
 *
 *   To the gateway  settings  proxy, proxy_port, proxy_login, no_proxy, ca_file; the arrivals map
 *                   sandbox   handle; a description in a memfd, then its listeners and its leases
 *                   end       handle
 *                   leased    handle, ticket, usable ("1" or "0" for each address), failed
 *   To the daemon   refused   handle, pid, comm, name, audited
 *                   lease     handle, pid, comm, ticket, name, ttl, addresses, placeholder
 *                   web       handle, pid, comm, and the members of a struct gateway_denial
 */
#pragma once

#include "base/json.h"
#include "cgfence/listeners.h"

#define GATEWAY_PROGRAM "cgfence-gateway"
#define GATEWAY_LINE_FD 3
#define MESSAGE_BYTES 65536
#define MESSAGE_FDS (LISTENER_COUNT + 2)

struct message {
	json_t *json;
	int fds[MESSAGE_FDS];
	size_t fd_count;
};

#define AUTO_MESSAGE AUTO(message_done)

/* `flags` are those of sendmsg(). */
int message_send(int socket, const struct message *message, int flags);
/* Never waits. -EPIPE at the end, -EBADMSG for what is no message. */
int message_receive(int socket, bool with_fds, struct message *ret);
void message_done(struct message *message);
