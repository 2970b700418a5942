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

/* `earlier` is the record folder of its top, which sandboxes used before it was a repository. */
void snapshot_take(const char *git_dir, const char *common, struct record *record,
		   const char *earlier, struct snapshot *ret);
/* For a workspace that is no repository. If it becomes one, no ref of that is the user's. */
void snapshot_take_empty(const struct record *record, struct snapshot *ret);
void snapshot_close_empty(const char *workspace, const struct snapshot *snapshot);
/* Only once no process of the sandbox is left. Otherwise the next start does it. */
void snapshot_close(const char *git_dir, const char *common, struct record *record,
		    struct snapshot *snapshot);
/* Whether this ref can be the user's at all. */
bool ref_counts(const struct record *record, const char *name);
void snapshot_done(struct snapshot *snapshot);
