/* The workspace as it was copied: what tells the sandbox's changes from the user's. */
#pragma once

#include "base/intern.h"
#include "cgfence/copy/content.h"
#include "cgfence/copy/tree.h"

#define NOT_KEPT (-1)

struct baseline_entry {
	char *path;       /* from the workspace */
	struct node node; /* with the real file's stamp */
	struct stamp in_copy;
	int64_t kept_at; /* where its content is in the file of contents, or NOT_KEPT */
	bool seen;       /* by the current scan; not stored */
};

struct baseline {
	ARRAY(struct baseline_entry) entries;
	struct interner numbers; /* of the entries, by path */
	int contents;
	uint64_t written;
	struct buffer pending; /* follows what is written */
};

#define BASELINE_INIT ((struct baseline){ .contents = -1 })
#define AUTO_BASELINE AUTO(baseline_done)

/* `dir` is the copy's own folder. */
int baseline_create(int dir, struct baseline *ret);
int baseline_load(int dir, struct baseline *ret);
int baseline_save(struct baseline *baseline, int dir, bool durably);
void baseline_done(struct baseline *baseline);

/* Only while the baseline is created. Like the next, it makes earlier addresses invalid. */
NEVER_NULL struct baseline_entry *baseline_add(struct baseline *baseline, const char *path);
/* A path that was not there gets an entry with an empty node. */
NEVER_NULL struct baseline_entry *baseline_find(struct baseline *baseline, const char *path);
int baseline_keep_bytes(struct baseline *baseline, const struct buffer *bytes, int64_t *ret_at);
/* A large file is kept only if it can be cloned. */
int baseline_keep(struct baseline *baseline, struct transfer *transfer, const struct content *file,
		  int64_t *ret_at);
/* What was not kept is read from the workspace `real`; -ESTALE if it has changed there. */
int baseline_open(const struct baseline *baseline, const struct baseline_entry *entry, int real,
		  struct content *ret);
