/* One git command, which takes effect as a whole or not at all. */
#pragma once

#include "git-run/broker_link.h"
#include "git-run/call.h"
#include "git-run/forecast.h"
#include "git-run/journal.h"

/* A file in memory that git writes in place of a protected one. */
struct draft {
	char *path;
	int content;
	pid_t pid;
	int slot; /* git's descriptor of it, or -1 once that is closed */
	mode_t mode;
	bool is_lock;     /* git will rename it */
	bool is_checkout; /* git will fstat() it when it is whole, for the index */
};

struct refused_change {
	char *path;
	char *why;
	char *held; /* the id by which the user can approve it, or NULL */
};

struct transaction {
	struct forecast forecast;
	bool is_loaded;
	struct broker_link broker;
	struct journal journal;
	struct call_cache cache;
	ARRAY(struct draft) drafts;
	/* Git removes a file before it writes the new version, so a removal waits for one call. */
	char *removal;
	struct strlist refused_removals; /* which a later write can still make good */
	ARRAY(struct refused_change) refusals;
	/* Git goes on after content is held, up to the index, so that all is asked for at once. */
	bool must_stop;
	char *folder; /* of the last path, and whether that is among a repository's objects */
	bool folder_has_objects;
	char *new_folder; /* the last that git made, where no name can be taken yet */
};

#define TRANSACTION_INIT ((struct transaction){ .broker.fd = -1 })
#define AUTO_TRANSACTION AUTO(transaction_done)

/* Answers it, unless `must_stop` is then set and the call is git's. Returns whether it did. */
bool transaction_handle(struct transaction *transaction, const struct call *call);
/* For when git has ended. */
void transaction_settle(struct transaction *transaction);
void transaction_done(struct transaction *transaction);
