/* The event log: one sealed JSON object a line, rotated by size. A full disk tears no line. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "eventlog/chain.h"

struct event_log {
	char *folder, *path;
	int fd;
	off_t size;
	off_t max_size;   /* of all its files together */
	json_int_t first; /* the name that the file being written will have; it only rises */
	json_int_t seq;   /* of the newest event */
	char hash[CHAIN_HASH_DIGITS + 1];
	struct chain_link written; /* the newest event that is in a file */
	uint64_t bytes_appended;
	struct buffer unwritten;
	int failure; /* why there are unwritten lines, as a negative errno */
};

int event_log_open(struct event_log *log, const char *folder, off_t max_size, struct error *error);
/* Removes at once what no longer fits. */
void event_log_set_max_size(struct event_log *log, off_t max_size);
/* Whether so much is unwritten that events which can be counted instead should be. */
bool event_log_is_backed_up(const struct event_log *log);
/* Gives the event its `seq`. Returns its line, which the caller frees, or NULL if there is no room.
 */
char *event_log_append(struct event_log *log, json_t *event);
/* Tries again to write what is unwritten. */
void event_log_flush(struct event_log *log);
/* The `seq` with which its oldest file starts. */
json_int_t event_log_oldest_seq(const struct event_log *log);
void event_log_close(struct event_log *log);
