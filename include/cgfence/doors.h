/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The pinned maps behind host names. What maps.h says of PINNED_FORMAT holds here too. */
#pragma once

#include "cgfence/limits.h"
#include "cgfence/table.h"

#define PORT_DNS 53

/*
 * A door is a loopback socket of the resolver and gateway that serves one sandbox. The kernel lets
 * nobody else's packets through it, so the door alone says who is asking.
 */
enum door {
	DOOR_UDP4,
	DOOR_UDP6,
	DOOR_TCP4,
	DOOR_TCP6,
	DOOR_COUNT,
};
#define DOOR_OF(is_tcp, is_ipv6) (((is_tcp) ? DOOR_TCP4 : DOOR_UDP4) + ((is_ipv6) ? 1 : 0))

struct doors {
	__u32 handle;
	__u32 unused;
	__u64 network;             /* the cookie of the namespace that they are in */
	__u64 cookies[DOOR_COUNT]; /* of the sockets: a port can pass to a stranger */
	__u16 ports[DOOR_COUNT];
	__u64 merged; /* the daemon's: repeated refusals that it has yet to log */
};
_Static_assert(sizeof(struct doors) == 24 + 10 * DOOR_COUNT, "no padding");

/* An address that a sandbox was given for a name. */
struct resolved_key {
	__u32 handle;
	__u32 address[4];
};

enum passage {
	PASSAGE_NONE,
	PASSAGE_DIRECT = 1 << 0,
	PASSAGE_GATEWAY = 1 << 1,
	/* No passage, but what the layers that enforce say of a port that audit mode would open. */
	PASSAGE_TOLERATED = 1 << 2,
	PASSAGE_BARRED = 1 << 3,
};

struct resolved_ports {
	__u64 deadline; /* CLOCK_BOOTTIME, in nanoseconds */
	__u16 first, last;
	__u32 passage;
};

/* Where runs overlap, the highest passage holds. */
struct resolved {
	struct resolved_ports runs[LIMIT_PORT_RUNS];
};
_Static_assert(sizeof(struct resolved) == 16 * (__u64)LIMIT_PORT_RUNS, "no padding");

struct arrival_key {
	__u32 handle;
	__u16 door;
	__u16 port; /* the client's, by arrival_port() */
};

/* What came to a door: where it was aimed, and by whom. */
struct arrival {
	struct endpoint aim;
	__u32 pid;
	char comm[16];
};

/* A query's arrival only names its sender, and a flood of them must not push connections out. */
#define arrival_port(door, port) ((door) >= DOOR_TCP4 ? (port) : (port) % 251)
