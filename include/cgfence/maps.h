/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Keys and values of the pinned maps. They outlive the daemon and are shared by old and new
 * programs during an upgrade, so a change here or in table.h or denial.h needs a new
 * PINNED_FORMAT. Pins keep their format, and their sizes, for as long as they last.
 */
#pragma once

#include <linux/types.h>

#include "cgfence/limits.h"

/* 2 brought sparse rows. */
#define PINNED_FORMAT 2

/*
 * A handle names a sandbox: its slot in the arrays, under a count of that slot's uses. It is
 * never 0. Two slots past the limit serve the daemon's own test denials and `require`.
 */
#define SLOT_BITS 13
#define SLOT_COUNT (LIMIT_SANDBOXES + 2)
#define PROBE_SLOT LIMIT_SANDBOXES
#define REQUIRE_SLOT (LIMIT_SANDBOXES + 1)
#define REQUIRE_HANDLE (1U << SLOT_BITS | REQUIRE_SLOT)
/* Of a container that is no sandbox yet. It has no slot, and so no table. */
#define HELD_HANDLE ((2U << SLOT_BITS) - 1)
/* A cgroup beneath one whose name starts so gets that handle. The owner's uid and _ follow. */
#define CONTAINER_CGROUP_PREFIX "cgfence_"
/* In the table of `require`, a filesystem that holds the whole tree, for paths as they are given.
 */
#define DEVICE_AS_TYPED 0xffffffffU
#define SLOT_OF(handle) ((handle) & ((1U << SLOT_BITS) - 1))
#define HANDLE_MAX 0x7fffffffU
_Static_assert(SLOT_OF(HELD_HANDLE) >= SLOT_COUNT, "no sandbox has that slot");

struct settings {
	__u32 format;
	/* Set when a new child cgroup found no room in `members`: ancestors must then be searched.
	 */
	__u32 members_incomplete;
	__u64 secret;          /* keys every hash that a sandbox could otherwise make collide */
	__u64 epoch;           /* moves whenever a filesystem goes away */
	__u32 mount_namespace; /* the daemon's */
	__u32 cache_mask;      /* of the folder cache; 0 makes every folder collide */
};
_Static_assert(sizeof(struct settings) == 32, "no padding");

enum mark_kind {
	MARK_INODE = 1,
	MARK_FILESYSTEM,
	MARK_IPC,
	MARK_KEY,
};

/* Something that a sandbox made, and so may use without a rule. */
struct mark_key {
	__u64 number;
	__u32 device;
	__u32 kind;
};
_Static_assert(sizeof(struct mark_key) == 16, "padding would be hashed as key bytes");

struct mark {
	__u64 generation; /* tells the object from a later one with the same number */
	__u32 handle;
	__u32 unused;
};

#define MARK_ENTRIES (4 * LIMIT_OWNED_OBJECTS)
_Static_assert(LIMIT_OWNED_OBJECTS_IN_ALL + LIMIT_SANDBOXES * LIMIT_OWNED_OBJECTS_RESERVED <=
		       MARK_ENTRIES,
	       "the map holds every sandbox's reserve");

/* An outermost sandbox may send a burst of 1,000 records, and 200 a second after that. */
#define RECORD_COST_NS 5000000ULL
#define RECORD_BURST_NS (1000 * RECORD_COST_NS)

#define REPEAT_SLOTS 32
#define KIND_SLOTS 16

enum sandbox_trait {
	TRAIT_INIT_PREPARES = 1 << 0,    /* systemd may set a service's process up in it */
	TRAIT_RUNTIME_PREPARES = 1 << 1, /* runc or crun may */
	TRAIT_CONTAINER = 1 << 2,        /* its parent has asked an engine for it */
};

/* A sandbox's counters. The daemon maps them into its memory; both sides change them atomically. */
struct counters {
	__u32 handle;
	__u32 owned;      /* its entries in `marks` */
	__u32 parent;     /* the handle of the sandbox that it is nested in, or 0 */
	__u32 traits;     /* a set of enum sandbox_trait */
	__u64 refused;    /* everything it was ever refused */
	__u64 lost;       /* refusals without a record, not yet logged */
	__u64 queued;     /* bytes of its records that the daemon has not dealt with */
	__u64 busy_until; /* an outermost one's rate limit: each record moves it forward */
	/* A recent denial's signature in the high half, how often it recurred in the low half. */
	__u64 repeats[REPEAT_SLOTS];
	__u32 kinds[KIND_SLOTS];
	struct mark_key first_mark; /* a hint: it may be gone, or another's by now */
};
_Static_assert(sizeof(struct counters) == 64 + 8 * REPEAT_SLOTS + 4 * KIND_SLOTS, "no padding");

/* For a sandbox's records with CAUSE_REPORTED. Shared with the daemon as a set of counters is. */
struct change_counts {
	__u64 queued; /* bytes in the ring buffer */
	__u64 lost;   /* not 0 if any was dropped */
};

/* `accounts` has an entry for each slot, then for each user from 0 (none), then the machine's. */
#define ACCOUNT_OF_USER(index) (SLOT_COUNT + (index))
#define ACCOUNT_OF_MACHINE ACCOUNT_OF_USER(LIMIT_SANDBOXES + 1)
#define ACCOUNT_COUNT (ACCOUNT_OF_MACHINE + 1)

/*
 * What a sandbox's counters hold is also added to the accounts of its outermost sandbox and its
 * user, and `owned` to the machine's. The sums are signed: a recount can race with a program.
 */
struct account {
	__u32 outermost; /* a handle, or 0 for the slot's own */
	__u32 user;      /* an index, or 0 for none */
	__s64 owned;
	__s64 queued_denials; /* in bytes */
	__s64 queued_changes;
	__u64 unlogged; /* the daemon's own */
};
_Static_assert(sizeof(struct account) == 40, "no padding");

/* The `socket_tags` of the daemon's listening sockets. A connection from inside bears its handle.
 */
#define SOCKET_TAG_CONTROL 0x80000001U
#define SOCKET_TAG_INSIDE 0x80000002U
