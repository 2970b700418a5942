/* Proof of enforcement. On some kernels the programs attach and never fire. */
#pragma once

#include "kernel/kernel.h"

/* Gives the probe its policy. Once after each start. */
int probe_prepare(struct kernel *kernel, struct error *error);
/* Has a confined child try an allowed act and forbidden ones. */
int probe_run(const struct kernel *kernel, const struct mounts *host, struct error *error);
