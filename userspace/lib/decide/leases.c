#include "decide/leases.h"

#include <string.h>

const struct lease *lease_find(const struct leases *leases, const struct address *address,
			       const char *name)
{
	const uint32_t count = leases ? __atomic_load_n(&leases->count, __ATOMIC_ACQUIRE) : 0;
	const struct lease *found = NULL;
	uint64_t latest = boot_time_now();

	for (uint32_t i = 0; i < count; i++) {
		const struct lease *lease = &leases->items[i];
		const uint64_t deadline = __atomic_load_n(&lease->deadline, __ATOMIC_ACQUIRE);

		if (deadline <= latest || memcmp(&lease->address, address, sizeof(*address)) != 0 ||
		    (name && strcmp(lease->name, name) != 0))
			continue;
		found = lease;
		latest = deadline;
	}
	return found;
}
