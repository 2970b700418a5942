/* The metrics in Prometheus's text format. docs/monitoring.md describes them. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

/* `state` is the daemon's answer. */
void exposition_write(const json_t *state, const json_t *counters, struct buffer *into);
