/* What cgfence-metrics hears from cgfenced: the log's lines, and its state when asked. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/json.h"
#include "process/kinds.h"

#define LINES_FD HELPER_SECOND_FD

/* All zeroes is new. */
struct daemon_link {
	json_t *counters; /* NULL before the first line, which has those to go on from */
	struct buffer unfinished_line;
	json_t *state;
	bool has_asked;
	bool has_ended;
};

/* For when LINES_FD, or HELPER_SOCKET_FD, can be read. Neither waits. */
void daemon_link_take_lines(struct daemon_link *link);
void daemon_link_take_message(struct daemon_link *link);
/* Gets a new state, and counts the events before it. False if that takes too long. */
bool daemon_link_refresh(struct daemon_link *link);
void daemon_link_done(struct daemon_link *link);
