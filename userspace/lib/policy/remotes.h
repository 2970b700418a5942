/* Where a repository's remotes lead, and whether they are the user's. */
#pragma once

#include "policy/resolve/history.h"

/* Beneath the home. The broker keeps a folder there for each repository: see broker/record.h. */
#define RECORDS_DIR HISTORY_DIR "/git"

struct remote {
	char *name;
	char *url;      /* after `insteadOf` or `pushInsteadOf` */
	bool was_added; /* by a sandbox */
};

struct remotes {
	struct remote *items;
	size_t count, capacity;
};

#define AUTO_REMOTES AUTO(remotes_done)

/* The caller frees it. */
NEVER_NULL char *record_folder(const char *home, const char *place);
/*
 * Reads `common`/config without its includes, which may have come with the checkout. `variables`
 * are those by which git finds the user's settings.
 */
void remotes_read(const char *common, const char *home, const struct strlist *variables,
		  struct remotes *ret);
void remotes_done(struct remotes *remotes);
/* Whether a sandbox could have made the whole repository, and so written its config unchecked. */
bool repository_may_be_planted(const char *common, const char *home);
