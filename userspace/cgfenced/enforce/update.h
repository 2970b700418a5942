/*
 * Changing what a running sandbox may do. Its changes take turns, each is compiled while the daemon
 * goes on, and one that fails leaves everything as it was.
 */
#pragma once

#include "cgfenced/core/sandbox.h"

enum change_kind {
	CHANGE_POLICY,
	CHANGE_GRANT,
	/* These narrow, and so need no room. */
	CHANGE_REVOKE,
	CHANGE_EXPIRY,
	CHANGE_CEILINGS,
};

struct change {
	enum change_kind kind;
	uid_t by;
	struct stored_policy *policy;
	struct stored_ceilings *ceilings;
	struct grant grant; /* to revoke one, only its id; a new one gets its id */
	char *answers;      /* the id of the request for it, or NULL */
	bool is_news;       /* new ceilings are worth an event */
	/* Called once the nested sandboxes have followed, and never before change_start() returns.
	 */
	void (*done)(void *context, const struct change *change, int result,
		     const struct error *error);
	void *context;

	STAILQ_ENTRY(change) link;
	struct rule_set next;
	bool is_committed;
	bool is_installed; /* an expiry counts even without its table */
};

/* Takes over all that `change` holds. Clear `done` in the result to hear no more of it. */
NEVER_NULL struct change *change_start(struct sandbox *sandbox, struct change change);
/* Starts the next change, or else brings a table that is out of date up to date. */
void updates_advance(struct sandbox *sandbox);
/* Arranges to notice the next of its deadlines, which the kernel keeps in any case. */
void updates_watch_deadlines(struct sandbox *sandbox);
/* Differs after any change to the sandboxes above it. */
uint64_t updates_above(const struct sandbox *sandbox);
