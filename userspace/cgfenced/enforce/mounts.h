/* The mounts through which rules are translated. */
#pragma once

#include "cgfenced/core/sandbox.h"

/* Reads the host's, and follows their changes from then on. */
int mounts_start(struct daemon *daemon, struct error *error);
/* Notes those of the processes that are about to be confined, where they are not the host's. */
int mounts_learn_views(struct sandbox *sandbox, const struct u32_array *processes,
		       struct error *error);
