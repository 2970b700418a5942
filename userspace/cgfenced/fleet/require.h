/* Keeps the kernel's table of `require` true to the settings, the bundle and the mounts. */
#pragma once

#include "cgfenced/fleet/state.h"

/* Before the ring buffer is read. Makes daemon->outside, and waits for the table. */
void require_prepare(struct daemon *daemon);
/* After a change of the settings, the bundle or the mounts. On failure the old table stays. */
void require_configure(struct daemon *daemon);
/* The entries that are enforced. */
json_t *require_describe(const struct daemon *daemon);
