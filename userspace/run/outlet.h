/*
 * Writes to a descriptor that may stall, without ever waiting. O_NONBLOCK would not do: the
 * command shares the open file. A thread, started at the first write, does the waiting.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct outlet {
	int target;
	int queue; /* a socket to the thread, or -1 */
	pthread_t thread;
};

#define OUTLET_INIT(fd) ((struct outlet){ .target = (fd), .queue = -1 })

/* Takes all of `text` or, if too much is waiting already, none. */
bool outlet_write(struct outlet *outlet, const char *text);
/* Waits for what is queued to be written, but no longer than `timeout_ms`. */
void outlet_finish(struct outlet *outlet, int timeout_ms);
