/*
 * `unless_committed` opens a path, not a file. Another sandbox could move a folder with a secret of
 * the same name to that path. So each sandbox pins the folders in which it, or one that is running,
 * has such a file, and a file stays denied while a sandbox runs that has not pinned its folder.
 */
#pragma once

#include "rules/policy.h"

/* The policies of other sandboxes that are running. */
struct neighbours {
	ARRAY(struct policy) policies;
};

#define AUTO_NEIGHBOURS AUTO(neighbours_done)

void neighbours_done(struct neighbours *neighbours);
