/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The pinned maps behind host names. What maps.h says of PINNED_FORMAT holds here too. */
#pragma once

#include "cgfence/limits.h"
#include "cgfence/table.h"

#define PORT_DNS 53

/*
 * A listener is a loopback socket of the resolver and gateway that serves one sandbox. The kernel
 * lets nobody else's packets through it, so the listener alone says who is asking.
 */
enum listener {
	LISTENER_UDP4,
	LISTENER_UDP6,
	LISTENER_TCP4,
	LISTENER_TCP6,
	LISTENER_COUNT,
};
#define LISTENER_OF(is_tcp, is_ipv6)                                                               \
	(((is_tcp) ? LISTENER_TCP4 : LISTENER_UDP4) + ((is_ipv6) ? 1 : 0))

struct listeners {
	__u32 handle;
	__u32 unused;
	__u64 network;                 /* the cookie of the namespace that they are in */
	__u64 cookies[LISTENER_COUNT]; /* of the sockets: a port can pass to a stranger */
	__u16 ports[LISTENER_COUNT];
	__u64 merged; /* the daemon's: repeated refusals that it has yet to log */
};
_Static_assert(sizeof(struct listeners) == 24 + 10 * LISTENER_COUNT, "no padding");

/* An address that a sandbox was given for a name. */
struct resolved_key {
	__u32 handle;
	__u32 address[4];
};

enum port_action {
	PORT_ACTION_NONE,
	PORT_ACTION_DIRECT = 1 << 0,
	PORT_ACTION_GATEWAY = 1 << 1,
	/* No port action, but what the layers that enforce say of a port that audit mode would
	 * open. */
	PORT_ACTION_AUDITED = 1 << 2,
	PORT_ACTION_DENIED = 1 << 3,
};

struct resolved_ports {
	__u64 deadline; /* CLOCK_BOOTTIME, in nanoseconds */
	__u16 first, last;
	__u32 port_action;
};

/* Where runs overlap, the highest port action holds. */
struct resolved {
	struct resolved_ports runs[LIMIT_PORT_RUNS];
};
_Static_assert(sizeof(struct resolved) == 16 * (__u64)LIMIT_PORT_RUNS, "no padding");

struct orig_dst_key {
	__u32 handle;
	__u16 listener;
	__u16 port; /* the client's, by orig_dst_port() */
};

/* What came to a listener: where it was aimed, and by whom. */
struct orig_dst {
	struct endpoint destination;
	__u32 pid;
	char comm[16];
};

/* A query's arrival only names its sender, and a flood of them must not push connections out. */
#define orig_dst_port(listener, port) ((listener) >= LISTENER_TCP4 ? (port) : (port) % 251)
