/* One sink's place in the log, and when its cgfence-sink should run. */
#pragma once

#include <stdint.h>

#include "process/message.h"

/* `newest` is always the log's newest `seq`. */
struct sink_state {
	json_int_t id;
	char *name;
	int position_file;
	json_int_t done; /* every event up to this one was delivered, or is counted as missed */
	json_int_t unannounced; /* of those missed */
	uint64_t missed, failures;
	unsigned int failures_in_a_row;
	int64_t behind_since; /* a deadline that has passed; DEADLINE_NEVER while it is not */
	int64_t retry, announcement; /* deadlines before which there is none */

	bool is_running, is_cut_off;
	char *problem;
	char *refusal;   /* the answer to the last event that was given up, until it is announced */
	int asked_pause; /* in seconds */
};

/* sink.c */
struct sink_state sink_state_open(struct message *message, json_int_t newest);
void sink_state_take(struct sink_state *sink, const json_t *message, json_int_t newest);
/* Has its worker started if one is due. Returns when to call again. */
int64_t sink_state_advance(struct sink_state *sink, json_int_t newest);
/* What the metrics show of it. */
json_t *sink_state_describe(const struct sink_state *sink, json_int_t newest);
void sink_state_done(struct sink_state *sink);

/* position.c */
void position_open(struct sink_state *sink, struct message *message, json_int_t newest);
/* Moves on to `through`. Of the events on the way, all but `handled` were missed. */
void position_advance(struct sink_state *sink, json_int_t through, json_int_t handled);
/* Says what was missed, unless it has just done so. Returns when to call again. */
int64_t position_announce(struct sink_state *sink);
