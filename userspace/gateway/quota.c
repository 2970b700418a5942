#include "gateway/quota.h"

struct quota *quota_ref(struct quota *quota)
{
	quota->references++;
	return quota;
}

struct quota *quota_of(struct gateway *gateway, uint32_t outermost)
{
	struct quota *quota;

	LIST_FOREACH(quota, &gateway->quotas, siblings)
		if (quota->outermost == outermost)
			return quota_ref(quota);
	quota = xcalloc(1, sizeof(*quota));
	quota->gateway = gateway;
	quota->outermost = outermost;
	LIST_INSERT_HEAD(&gateway->quotas, quota, siblings);
	return quota_ref(quota);
}

void quota_unref(struct quota *quota)
{
	if (!quota || --quota->references)
		return;
	LIST_REMOVE(quota, siblings);
	free(quota);
}

size_t quota_limit(const struct quota *quota, enum quota_kind kind)
{
	const size_t limits[QUOTA_KIND_COUNT] = {
		[QUOTA_CONNECTIONS] = quota->gateway->settings.sandbox_connections,
		[QUOTA_PUSHES] = LIMIT_HELD_PUSHES,
		[QUOTA_DNS_STREAMS] = LIMIT_DNS_CONNECTIONS,
		[QUOTA_LOOKUPS] = LIMIT_LOOKUPS,
	};

	return limits[kind];
}

bool quota_has_room(const struct quota *quota, enum quota_kind kind)
{
	return quota->used[kind] < quota_limit(quota, kind);
}
