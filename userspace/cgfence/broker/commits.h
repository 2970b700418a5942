/* Walks the user's commits: those that the refs reached at the start, but for foreign ones. */
#pragma once

#include "base/git_id.h"
#include "cgfence/broker/objects.h"
#include "cgfence/broker/snapshot.h"

struct queued_commit {
	char id[GIT_ID_BYTES];
	size_t horizon; /* only a `foreign` fact before this position stops the walk */
};

struct commits {
	const struct record *record;
	ARRAY(struct queued_commit) queue;
	struct strmap horizons; /* the lowest with which each id was queued */
	size_t next, limit;
};

void commits_begin(const struct snapshot *snapshot, const struct record *record,
		   struct commits *ret);
/* The tree of the next one, tips first. False after the last. */
bool commits_next_tree(struct commits *commits, struct objects *objects,
		       char ret[static GIT_ID_BYTES]);
void commits_done(struct commits *commits);
