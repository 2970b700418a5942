/* How the machine is doing, for `status`, the metrics and the heartbeat. */
#pragma once

#include "cgfenced/fleet/state.h"

/* The members of the reply to `status`. Each call may cost a test denial. */
json_t *fleet_status(void *daemon, uid_t viewer);
/* Sends one if there are sinks, and sets the timer for the next. A timer's handler. */
int heartbeat_send(sd_event_source *timer, uint64_t now, void *daemon);
