/*
 * A repository's refs as a sandbox found them. Refs are a sandbox's to forge, so whatever differs
 * when it ends, or when another starts beside it, is recorded as not the user's.
 */
#pragma once

#include "base/json.h"
#include "cgfence/broker/record.h"

struct snapshot {
	json_t *refs;
	char *file; /* in the record's folder, locked while the sandbox runs */
	int lock;
};

void snapshot_take(const char *git_dir, const char *common, struct record *record,
		   struct snapshot *ret);
/* Only once no process of the sandbox is left. Otherwise the next start does it. */
void snapshot_close(const char *git_dir, const char *common, struct record *record,
		    struct snapshot *snapshot);
/* Whether this ref can be the user's at all. */
bool ref_counts(const struct record *record, const char *name);
void snapshot_done(struct snapshot *snapshot);
