/* What each user has of the control sockets, so that none can starve another. */
#pragma once

#include <stdatomic.h>

#include "cgfenced/core/user.h"

TAILQ_HEAD(connections, connection);

struct user_quota {
	LIST_ENTRY(user_quota) link;
	uid_t quota_uid;
	bool inside; /* a user's sandboxes share a second account, so that they cannot starve the
			user */
	size_t connections, buffered_bytes;
	uint64_t last_turn;
	struct connections waiting;
	atomic_int closers; /* threads that are closing descriptors which it sent */
};

/* Counts a new connection, from the sandbox with the handle `inside` if any. NULL past a limit. */
struct user_quota *user_quota_join(struct daemon *daemon, uid_t uid, uint32_t inside);
void user_quota_leave(struct user_quota *quota);
bool user_quota_is_exceeded(const struct user_quota *quota);
/* Of the accounts with work waiting, the one that has waited longest. */
struct user_quota *user_quota_next(struct daemon *daemon);
/* Closes descriptors that the account sent. Closing one can block for as long as its sender likes.
 */
void user_quota_discard_fds(struct user_quota *quota, const int *fds, size_t count);
