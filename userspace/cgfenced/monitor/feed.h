/* Writes the log's lines to a helper's socket, as fast as it reads them and without waiting. */
#pragma once

#include <systemd/sd-event.h>

#include "eventlog/replay.h"

/* All zeroes is closed. */
struct feed {
	sd_event_source *socket;
	const struct event_log *log;
	struct replay replay;
	struct buffer outgoing;
	size_t sent;  /* of that */
	bool is_last; /* it ends once it has caught up */
};

/* `first` is sent ahead of the events. Returns the helper's end, which the caller closes. */
int feed_open(struct feed *feed, const struct event_log *log, json_int_t after,
	      const json_t *first);
/* For when the log has grown. */
void feed_wake(struct feed *feed);
void feed_close(struct feed *feed);
