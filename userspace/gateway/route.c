#include "gateway/route.h"

#include <string.h>

#include "base/text.h"
#include "gateway/settings.h"

static const struct lease *lease_at(const struct sandbox *sandbox, const uint8_t bytes[16],
				    const char *name)
{
	struct address address;

	memcpy(address.bytes, bytes, sizeof(address.bytes));
	return lease_find(sandbox->leases, &address, name);
}

enum route route_find(const struct sandbox *sandbox, const char *name, const uint8_t address[16])
{
	const struct lease *lease = lease_at(sandbox, address, name);

	if (!lease)
		return ROUTE_UNRESOLVED;
	if (lease->flags & LEASE_PRIVATE)
		return ROUTE_PRIVATE;
	if (gateway_is_proxied(sandbox->gateway, name))
		return sandbox->gateway->proxy_is_known ? ROUTE_PROXY : ROUTE_UNRESOLVED;
	return lease->flags & LEASE_PLACEHOLDER ? ROUTE_UNRESOLVED : ROUTE_DIRECT;
}

const char *route_name_at(const struct sandbox *sandbox, const uint8_t address[16])
{
	static char name[HOST_NAME_BYTES + 1];
	const struct lease *lease = lease_at(sandbox, address, NULL);

	return lease ? memcpy(name, lease->name, HOST_NAME_BYTES) : NULL;
}

size_t route_addresses_of(const struct sandbox *sandbox, const char *name, uint8_t (*ret)[16],
			  size_t most)
{
	const struct leases *leases = sandbox->leases;
	const uint32_t held = leases ? __atomic_load_n(&leases->count, __ATOMIC_ACQUIRE) : 0;
	const uint64_t now = boot_time_now();
	size_t count = 0;

	for (uint32_t i = 0; i < held && count < most; i++)
		if (leases->items[i].deadline > now && text_equal(leases->items[i].name, name))
			memcpy(ret[count++], leases->items[i].address.bytes, sizeof(*ret));
	return count;
}
