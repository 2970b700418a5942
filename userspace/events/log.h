/* The event log: one JSON object a line, rotated by size. A full disk delays lines but tears none.
 */
#pragma once

#include <stdint.h>

#include "util/buffer.h"
#include "util/error.h"
#include "util/json.h"

struct event_log {
	char *path;
	int fd;
	off_t size, rotate_at;
	json_int_t seq;      /* of the newest event */
	uint64_t generation; /* counts rotations */
	struct buffer unwritten;
	int failure; /* why there are unwritten lines, as a negative errno */
};

int event_log_open(struct event_log *log, const char *folder, off_t rotate_at, struct error *error);
/* Whether so much is unwritten that events which can be counted instead should be. */
bool event_log_is_backed_up(const struct event_log *log);
/* Gives the event its `seq`. Returns its line, which the caller frees, or NULL if there is no room.
 */
char *event_log_append(struct event_log *log, json_t *event);
/* Tries again to write what is unwritten. */
void event_log_flush(struct event_log *log);
/* Opens, for reading, the file that was the newest `age` rotations ago. */
int event_log_open_file(const struct event_log *log, uint64_t age);
void event_log_close(struct event_log *log);

/* The `seq` of a line, which need not be whole; 0 if it has none. */
json_int_t event_line_seq(const char *line);
