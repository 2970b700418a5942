/* When cgfence-metrics should be started again. */
#pragma once

#include <stdint.h>

#include "base/json.h"

/* All zeroes is off. */
struct metrics_state {
	json_int_t id;
	char *place;
	unsigned int failures_in_a_row;
	int64_t retry;   /* a deadline; 0 for none */
	int64_t settled; /* a deadline, after which a failure is no longer one in a row */
};

void metrics_state_open(struct metrics_state *metrics, const json_t *message);
void metrics_state_take_end(struct metrics_state *metrics, const json_t *message);
/* Returns when to call again. */
int64_t metrics_state_advance(struct metrics_state *metrics);
void metrics_state_done(struct metrics_state *metrics);
