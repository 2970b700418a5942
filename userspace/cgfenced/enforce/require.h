/* Keeps the kernel's table of `require` true to the settings, the bundle and the mounts. */
#pragma once

#include "cgfenced/core/sandbox.h"

/* Before the ring buffer is read. Makes daemon->outside, and installs the table. */
void require_prepare(struct daemon *daemon);
/* After a change of the settings or the bundle. On failure the old list stays. */
void require_configure(struct daemon *daemon);
/* After a change of the mounts. */
void require_refresh(struct daemon *daemon);
/* The entries that are enforced. */
json_t *require_describe(const struct daemon *daemon);
