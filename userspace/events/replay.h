/* Reads past events out of the log a little at a time, while it is written and rotated. */
#pragma once

#include "events/event.h"
#include "events/log.h"

struct replay {
	int fd;
	uint64_t generation; /* of that file */
	off_t offset;
	struct buffer partial;
};

#define REPLAY_INIT ((struct replay){ .fd = -1 })

void replay_start(struct replay *replay, const struct event_log *log, json_int_t after);
/* Appends the matching lines of the next stretch. Returns whether it has now caught up. */
bool replay_step(struct replay *replay, const struct event_log *log,
		 const struct event_filter *filter, struct buffer *into);
void replay_done(struct replay *replay);
