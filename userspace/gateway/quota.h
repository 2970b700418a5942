/* What an outermost sandbox and all those inside it have in use together. */
#pragma once

#include "gateway/gateway.h"

/* For the end of a refusal's reason. */
#define QUOTA_OF_SANDBOX "for one sandbox and all those inside it"
#define QUOTA_OF_USER "for all of one user's sandboxes"

enum quota_kind {
	QUOTA_CONNECTIONS,
	QUOTA_STREAMS,
	QUOTA_WIDE_STREAMS,
	QUOTA_PUSHES,
	QUOTA_DNS_STREAMS,
	QUOTA_LOOKUPS,
	QUOTA_KIND_COUNT,
};

struct quota {
	LIST_ENTRY(quota) siblings;
	struct gateway *gateway;
	uint32_t outermost;
	size_t references; /* a lookup that is upstream can outlast its sandbox */
	size_t used[QUOTA_KIND_COUNT];
	int64_t next_refusal;       /* the deadline from which another name may be refused */
	struct event *resume_timer; /* or NULL */
};

/* Each of these needs a quota_unref(). */
NEVER_NULL struct quota *quota_of(struct gateway *gateway, uint32_t outermost);
NEVER_NULL struct quota *quota_ref(struct quota *quota);
void quota_unref(struct quota *quota);

size_t quota_limit(const struct quota *quota, enum quota_kind kind);
bool quota_has_room(const struct quota *quota, enum quota_kind kind);
void quota_charge_refusal(struct quota *quota);
bool quota_is_paused(const struct quota *quota);
bool quota_takes_datagrams(const struct quota *quota);
