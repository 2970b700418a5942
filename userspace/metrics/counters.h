/*
 * Sums over the events since the daemon started, in a bounded number of series. They are JSON, so
 * that cgfenced can keep them for the next cgfence-metrics:
 *
 *   seq                  the last event counted
 *   denials              by policy, then operation, then verdict
 *   verdicts, events     by verdict, and by type
 *   lost, unhealthy
 */
#pragma once

#include "base/json.h"

#define OPERATION_COUNT 19
#define VERDICT_COUNT 2
#define EVENT_TYPE_COUNT 12

extern const char *const operation_names[OPERATION_COUNT];
extern const char *const verdict_names[VERDICT_COUNT];
extern const char *const event_type_names[EVENT_TYPE_COUNT];

void counters_add(json_t *counters, const json_t *event);
