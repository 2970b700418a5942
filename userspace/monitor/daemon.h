/* Talking to cgfenced, and what all workers do when they fail. */
#pragma once

#include "base/json.h"
#include "base/memory.h"

/* Takes the order over. Exits if the daemon has gone. */
void order_send(json_t *order);
/* Has a `health` event logged. `details` are `sink` and `missed`, or NULL, and are taken over. */
PRINTF_LIKE(3, 4) void order_health(bool healthy, json_t *details, const char *format, ...);
/* In milliseconds. Longer with each failure, and uneven so that a fleet does not come back at once.
 */
int pause_after_failures(unsigned int failures);
