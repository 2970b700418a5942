/*
 * How much of the bounded log one sandbox has filled, so that its flood cannot push out the
 * others' events. Times are CLOCK_BOOTTIME in nanoseconds.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/json.h"

/* All zeroes is unused. */
struct log_quota {
	double bytes; /* as of `counted`; they are forgotten at a steady rate */
	uint64_t counted;
	json_t *kinds; /* of the denials that have lately drawn on the reserve */
	uint64_t kinds_expire;
};

enum log_quota_level {
	LOG_QUOTA_OPEN,
	LOG_QUOTA_RESERVE, /* only what tells something new is logged */
	LOG_QUOTA_SPENT,
};

enum log_quota_level log_quota_level(const struct log_quota *log_quota, off_t log_size,
				     uint64_t now);
void log_quota_charge(struct log_quota *log_quota, off_t log_size, uint64_t now, size_t bytes);
/* False for a denial that is only to be counted. It may take the bulk out of a `start`. */
bool log_quota_admits(struct log_quota *log_quota, off_t log_size, uint64_t now, json_t *event);
/* The least time between two `lost` events. */
uint64_t log_quota_pause_for_losses(enum log_quota_level level);
void log_quota_done(struct log_quota *log_quota);
