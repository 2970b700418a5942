/*
 * Which addresses a sandbox was given for which names. The daemon writes this file and the gateway
 * reads it, both through memory; it outlasts either.
 */
#pragma once

#include "cgfence/limits.h"
#include "ip/address.h"
#include "rules/hosts.h"

#define LEASES_FORMAT 1

enum lease_flag {
	LEASE_PRIVATE = 1 << 0,
	LEASE_PLACEHOLDER = 1 << 1,
	LEASE_FROM_FILE = 1 << 2,
	LEASE_UNCONFIRMED = 1 << 3, /* while /etc/hosts is read again */
};

struct lease {
	uint64_t deadline; /* by boot_time_now() */
	struct address address;
	uint16_t flags;
	char name[HOST_NAME_BYTES + 1];
};

struct leases {
	uint32_t format;
	uint32_t count; /* the file has room for no more than these */
	struct lease items[LIMIT_ADDRESSES_PER_SANDBOX];
};

/* The latest lease in force for the address, and for `name` unless that is NULL. */
const struct lease *lease_find(const struct leases *leases, const struct address *address,
			       const char *name);
