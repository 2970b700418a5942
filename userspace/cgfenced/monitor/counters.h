/* Sums over the events since the daemon started, in a bounded number of series. */
#pragma once

#include <stdint.h>

#include "base/json.h"

#define OPERATION_COUNT 17
#define VERDICT_COUNT 2
#define EVENT_TYPE_COUNT 9

extern const char *const operation_names[OPERATION_COUNT];
extern const char *const verdict_names[VERDICT_COUNT];
extern const char *const event_type_names[EVENT_TYPE_COUNT];

struct policy_counters {
	char *policy; /* as in events */
	uint64_t denials[OPERATION_COUNT][VERDICT_COUNT];
};

/* All zeroes is empty. */
struct counters {
	ARRAY(struct policy_counters) policies;
	uint64_t verdicts[VERDICT_COUNT];
	uint64_t events[EVENT_TYPE_COUNT];
	uint64_t lost, troubles;
};

void counters_add(struct counters *counters, const json_t *event);
void counters_done(struct counters *counters);
