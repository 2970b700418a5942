#include "gateway/quota.h"

#include "base/deadline.h"

#define REFUSAL_MS (1000 / LIMIT_REFUSALS_PER_SECOND)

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
	if (quota->resume_timer)
		event_free(quota->resume_timer);
	free(quota);
}

size_t quota_limit(const struct quota *quota, enum quota_kind kind)
{
	const size_t limits[QUOTA_KIND_COUNT] = {
		[QUOTA_CONNECTIONS] = quota->gateway->settings.sandbox_connections,
		[QUOTA_STREAMS] = quota->gateway->settings.sandbox_streams,
		[QUOTA_WIDE_STREAMS] = LIMIT_HTTP2_WIDE_STREAMS,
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

void quota_charge_refusal(struct quota *quota)
{
	const int64_t now = deadline_in(0);
	const int64_t rested = now - (int64_t)LIMIT_REFUSAL_BURST * REFUSAL_MS;

	if (!quota->next_refusal || quota->next_refusal < rested)
		quota->next_refusal = rested;
	/* Streams do not wait, and must not run up a debt. */
	if (quota->next_refusal <= now)
		quota->next_refusal += REFUSAL_MS;
}

bool quota_is_paused(const struct quota *quota)
{
	return deadline_left(quota->next_refusal) > 0;
}

bool quota_takes_datagrams(const struct quota *quota)
{
	return quota_has_room(quota, QUOTA_LOOKUPS) && !quota_is_paused(quota);
}
