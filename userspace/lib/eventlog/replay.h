/* Reads past events out of the log a little at a time, while it is written and rotated. */
#pragma once

#include "eventlog/event.h"
#include "eventlog/log.h"
#include "eventlog/reader.h"

/* All zeroes has not started. */
struct replay {
	struct log_reader reader;
	json_int_t first; /* the name of that file */
	json_int_t after; /* the newest event that has been passed */
};

/* Files that were complete before `since`, a time as in events or NULL, are not read. */
void replay_start(struct replay *replay, const struct event_log *log, json_int_t after,
		  const char *since);
/*
 * Appends the matching lines of the next stretch; with no filter, all that are whole. Returns
 * whether it has caught up. It can go on from there once the log has grown.
 */
bool replay_step(struct replay *replay, const struct event_log *log,
		 const struct event_filter *filter, struct buffer *into);
void replay_done(struct replay *replay);
