/* The maps behind host names: listeners, resolved addresses, and a safe for each sandbox's secrets.
 */
#pragma once

#include "cgfence/listeners.h"
#include "kernel/kernel.h"

struct name_maps {
	struct listeners *listeners; /* shared memory, one for each slot */
	int resolved;
	int orig_dsts; /* read-only */
	int filter;    /* the program for every listener */
};

int name_maps_open(const struct kernel *kernel, struct name_maps *ret, struct error *error);
/* Makes the sockets and has the kernel lead to them. Those of IPv6 are -1 where there is none. */
int listeners_open(const struct name_maps *maps, uint32_t handle, int ret[static LISTENER_COUNT]);

/* All zeroes if there is no entry. */
struct resolved resolved_get(const struct name_maps *maps, uint32_t handle,
			     const uint8_t address[16]);
/* NULL removes the entry. */
int resolved_set(const struct name_maps *maps, uint32_t handle, const uint8_t address[16],
		 const struct resolved *ports);

/* Kernel memory that only root can read. It outlasts the daemon, and never reaches a disk. */
int safe_put(const char *id, const char *text);
/* NULL if there is none. The caller frees it. */
char *safe_get(const char *id);
void safe_remove(const char *id);
