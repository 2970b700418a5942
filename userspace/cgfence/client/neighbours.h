/* Asks the daemon which sandboxes share folders with one that is about to start. */
#pragma once

#include "base/error.h"
#include "policy/resolve/committed.h"

/* For `find_neighbours` of struct policy_spec. */
int neighbours_find(const struct strlist *starts, bool wants_all, struct neighbours *ret,
		    struct error *error);
