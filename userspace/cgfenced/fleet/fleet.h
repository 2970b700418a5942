/* The settings, the ceiling, the bundle and `require`, taken together. */
#pragma once

#include "cgfenced/fleet/state.h"

/* Before the ring buffer is read. */
void fleet_prepare(struct daemon *daemon);
/* Once the sandboxes are adopted. */
void fleet_start(struct daemon *daemon);
/* Reads all of them again, for SIGHUP and `cgfence reload`. */
void fleet_reload(struct daemon *daemon);
void fleet_advance(struct daemon *daemon);
/* Whether the settings, the bundle or `require` are not in force yet. */
bool fleet_is_reloading(const struct daemon *daemon);
