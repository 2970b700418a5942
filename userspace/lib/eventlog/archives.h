/*
 * The log's rotated files. Each is named after its first `seq`, so a rotation is one rename:
 * events-000000000041.jsonl, and once it is compressed events-000000000041.jsonl.gz.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/json.h"

#define LOG_FILE_NAME "events.jsonl"

struct archive {
	json_int_t first;
	bool compressed;
	off_t size;
	time_t modified; /* when its last line was written */
};

struct archives {
	struct archive *items;
	size_t count, capacity;
};

#define AUTO_ARCHIVES AUTO(archives_done)

NEVER_NULL char *archive_path(const char *folder, json_int_t first, bool compressed);
/* Oldest first. One that is there in both forms is listed as the plain one. */
int archives_list(const char *folder, struct archives *ret);
void archives_done(struct archives *archives);
/* Removes the oldest until the rest fit in `room`. The newest always stays. */
void archives_prune(const char *folder, off_t room);

/* Compressing takes three steps, of which only the second is slow. Any may be the last. */
struct compression {
	json_int_t first;
	int plain, draft;
};

/* Takes the oldest plain archive. -ENOENT if there is none. */
int compression_begin(const char *folder, struct compression *ret);
/* Needs no rights beyond the descriptors. */
int compression_run(int plain, int draft);
/* Puts the draft in the plain file's place if `outcome` is 0, and otherwise drops it. */
int compression_end(const char *folder, struct compression *compression, int outcome);
