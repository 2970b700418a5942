/* Someone who has sandboxes, and the helpers that work for them alone. */
#pragma once

#include <sys/queue.h>

#include "cgfenced/core/daemon.h"

struct user {
	struct daemon *daemon;
	uid_t uid;
	uint32_t index; /* of its account in the kernel; 0 is the machine's own */
	size_t sandboxes;
	struct helper gateway;

	struct helper explainer;
	STAILQ_HEAD(, pending_denial) pending;
	size_t pending_count;
	uint64_t explained_mounts; /* the version that the explainer has */
	unsigned int idle_ticks;
};

/* A range of subordinate uids counts as one user. */
uid_t quota_uid_of(uid_t uid);
/* Counts one more sandbox. NULL if the machine has its limit of users. */
struct user *user_join(struct daemon *daemon, uid_t quota_uid);
