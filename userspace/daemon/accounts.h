/* What each user has of the daemon, so that none can starve another. */
#pragma once

#include <stdatomic.h>

#include "daemon/daemon.h"

struct account {
	LIST_ENTRY(account) link;
	uid_t payer;
	bool inside; /* a user's sandboxes share a second account, so that they cannot starve the
			user */
	size_t connections, buffered_bytes;
	uint64_t last_turn;
	struct connections waiting;
	atomic_int closers; /* threads that are closing descriptors which it sent */
};

/* A range of subordinate uids counts as one user. */
uid_t payer_of(uid_t uid);
/* Counts a new connection, from the sandbox with the handle `inside` if any. NULL past a limit. */
struct account *account_join(struct daemon *daemon, uid_t uid, uint32_t inside);
void account_leave(struct account *account);
bool account_is_overdrawn(const struct account *account);
/* Of the accounts with work waiting, the one that has waited longest. */
struct account *account_next(struct daemon *daemon);
/* Closes descriptors that the account sent. Closing one can block for as long as its sender likes.
 */
void account_discard_fds(struct account *account, const int *fds, size_t count);
