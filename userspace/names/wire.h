/*
 * Between cgfenced and cgfence-gateway: one JSON object a packet, told apart by `op`.
 *
 *   To the gateway  settings  proxy, proxy_port, proxy_login, no_proxy, ca_file; the arrivals map
 *                   sandbox   handle; a description in a memfd, then its doors and its leases
 *                   end       handle
 *                   leased    handle, ticket, usable ("1" or "0" for each address), failed
 *   To the daemon   refused   handle, pid, comm, name, audited
 *                   lease     handle, pid, comm, ticket, name, ttl, addresses, placeholder
 *                   web       handle, pid, comm, and the members of a struct gateway_denial
 */
#pragma once

#include "cgfence/doors.h"
#include "util/json.h"

#define GATEWAY_PROGRAM "cgfence-gateway"
#define GATEWAY_LINE_FD 3
#define PARCEL_BYTES 65536
#define PARCEL_FDS (DOOR_COUNT + 2)

struct parcel {
	json_t *json;
	int fds[PARCEL_FDS];
	size_t fd_count;
};

#define AUTO_PARCEL AUTO(parcel_done)

/* `flags` are those of sendmsg(). */
int parcel_send(int socket, const struct parcel *parcel, int flags);
/* Never waits. -EPIPE at the end, -EBADMSG for what is no parcel. */
int parcel_receive(int socket, bool with_fds, struct parcel *ret);
void parcel_done(struct parcel *parcel);
