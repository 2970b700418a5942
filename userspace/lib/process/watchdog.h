/*
 * Runs a function that may touch a hung mount. A task that waits for one often cannot be killed,
 * and then its process cannot exit. So the function runs in a process of its own, which shares the
 * caller's memory, and can be left behind.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct watched_work {
	int (*function)(void *context);
	void *context;
	int result; /* the function's */
};

/*
 * 0 once the function has returned. After -ETIMEDOUT, what it was building is incomplete, but can
 * be freed. A signal that ends the function's process ends the caller's too.
 */
int watchdog_run(struct watched_work *work, struct error *error);
