/* Tells the user of denials: each once, never in a flood, never over a full-screen program. */
#pragma once

#include <stdint.h>

#include "cgfence/run/async_writer.h"
#include "cgfence/run/footer.h"
#include "rules/policy.h"

#define NOTICES_BURST 20

struct notices {
	struct async_writer async_writer;
	struct strlist held; /* lines that are ready to be shown */
	int64_t due;         /* when to try showing them */
	ARRAY(uint64_t) seen;
	int allowance;
	int64_t refilled;
	uint64_t left_out;
	struct summary summary;
	struct strlist hushed;       /* the newest `quiet` denials, in case the command fails */
	const struct policy *policy; /* by which requests are judged, or NULL */
	const char *footer;          /* the very last line, or NULL */
};

void notices_init(struct notices *notices, int fd);
/* Takes denials, requests, and `lost` and `stop` events. */
void notices_add_event(json_t *event, struct notices *notices);
/* For when the command has failed: one of the `quiet` denials may be the cause. */
void notices_add_hushed(struct notices *notices);
PRINTF_LIKE(2, 3) void notices_add_line(struct notices *notices, const char *format, ...);
/* Shows what is held if it is due and the terminal is free. */
void notices_tick(struct notices *notices);
/* Shows the rest whatever the terminal's state, and frees everything. */
void notices_finish(struct notices *notices, const char *sandbox_name);
