/* The user's own file of a login, under the locks that the agent itself takes. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "login/kinds.h"

struct store {
	const struct login_kind *kind;
	char *folder;
};

struct lock {
	char *folder; /* to remove */
	int fd;
};

#define AUTO_LOCK AUTO(lock_release)
#define LOCK_INIT                                                                                  \
	{                                                                                          \
		.fd = -1                                                                           \
	}

int lock_take(const struct store *store, const char *name, struct lock *ret, struct error *error);
/* Shows that its holder is alive. */
void lock_touch(const struct lock *lock);
void lock_release(struct lock *lock);

/* NULL on failure. */
json_t *store_read(const struct store *store, struct error *error);
/* Merges the members of `changes` into the file, and into its objects. */
int store_update(const struct store *store, json_t *changes, struct error *error);
