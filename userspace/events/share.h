/*
 * How much of the bounded log one sandbox has filled, so that its flood cannot push out the
 * others' events. Times are CLOCK_BOOTTIME in nanoseconds.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/json.h"

/* All zeroes is unused. */
struct log_share {
	double bytes; /* as of `counted`; they are forgotten at a steady rate */
	uint64_t counted;
	json_t *kinds; /* of the denials that have lately drawn on the reserve */
	uint64_t kinds_expire;
};

enum share_level {
	SHARE_OPEN,
	SHARE_RESERVE, /* only what tells something new is logged */
	SHARE_SPENT,
};

enum share_level share_level(const struct log_share *share, off_t log_size, uint64_t now);
void share_charge(struct log_share *share, off_t log_size, uint64_t now, size_t bytes);
/* False for a denial that is only to be counted. It may take the bulk out of a `start`. */
bool share_admits(struct log_share *share, off_t log_size, uint64_t now, json_t *event);
/* The least time between two `lost` events. */
uint64_t share_pause_for_losses(enum share_level level);
void share_done(struct log_share *share);
