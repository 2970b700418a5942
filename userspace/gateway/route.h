/* What a sandbox's leases say of an address. Names are in lower case with no final dot. */
#pragma once

#include "gateway/sandbox.h"

enum route {
	ROUTE_UNRESOLVED, /* the sandbox was not given this address for this name */
	ROUTE_DIRECT,
	ROUTE_PRIVATE, /* direct too, but only rules with `private` count */
	ROUTE_PROXY,
};

enum route route_find(const struct sandbox *sandbox, const char *name, const uint8_t address[16]);
/* The name for which the address was last given out, or NULL. SSH on port 443 needs it. */
const char *route_name_at(const struct sandbox *sandbox, const uint8_t address[16]);
/* Fills in addresses given out for the name, and returns how many. */
size_t route_addresses_of(const struct sandbox *sandbox, const char *name, uint8_t (*ret)[16],
			  size_t most);
