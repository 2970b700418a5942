/* The maps behind host names: listeners and resolved addresses. */
#pragma once

#include "cgfence/listeners.h"
#include "kernel/kernel.h"

/* Makes the sockets and has the kernel lead to them. Those of IPv6 are -1 where there is none. */
int listeners_open(const struct dns_maps *maps, uint32_t handle, int ret[static LISTENER_COUNT]);

/* All zeroes if there is no entry. */
struct resolved resolved_get(const struct dns_maps *maps, uint32_t handle,
			     const uint8_t address[16]);
/* NULL removes the entry. */
int resolved_set(const struct dns_maps *maps, uint32_t handle, const uint8_t address[16],
		 const struct resolved *ports);
