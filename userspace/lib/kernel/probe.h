/* Proof of enforcement. On some kernels the programs attach and never fire. */
#pragma once

#include "kernel/kernel.h"

/* No set of counters bears this handle, so the test denials are neither counted nor logged. */
#define PROBE_HANDLE (1U << SLOT_BITS | PROBE_SLOT)
/* All that the table of that handle has to allow. */
#define PROBE_ALLOWED_FILE "/proc/version"

/* Has a confined child try an allowed act and forbidden ones. */
int probe_run(const struct kernel *kernel, const struct mounts *host, struct error *error);
