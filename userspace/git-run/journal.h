/* What one git command has changed, so that all of it can be taken back. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/strlist.h"
#include "base/strmap.h"

enum entry_kind {
	ENTRY_CANCELLED,
	ENTRY_MADE,
	ENTRY_REMOVED, /* or replaced */
	ENTRY_REWRITTEN,
	ENTRY_APPENDED,
	ENTRY_MOVED,    /* a folder, to `content` */
	ENTRY_BROKERED, /* the broker takes it back */
};

struct entry {
	enum entry_kind kind;
	char *path;
	int fd;                /* keeps a removed file's content, or is -1 */
	struct buffer content; /* otherwise */
	bool is_lost;          /* neither could be had */
	mode_t mode;
	ino_t inode;
	off_t size;
	struct timespec modified;
};

struct journal {
	ARRAY(struct entry) entries;
	struct strmap locks; /* to the entry's number plus one */
	struct strmap saved; /* files whose earliest content is kept already */
	size_t bytes;
};

/* Each comes before the change. `status` describes what is at `path` until then. */
void journal_making(struct journal *journal, const char *path, bool is_folder);
void journal_removing(struct journal *journal, const char *path, const struct stat *status);
void journal_opening(struct journal *journal, const char *path, const struct stat *status,
		     bool appends);
void journal_moving_folder(struct journal *journal, const char *from, const char *to);
/* This one comes after it. */
void journal_brokered(struct journal *journal, const char *path);
void journal_done(struct journal *journal);
