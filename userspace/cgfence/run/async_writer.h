/*
 * Writes to a descriptor that may stall, without ever waiting. O_NONBLOCK would not do: the
 * command shares the open file. A thread, started at the first write, does the waiting.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct async_writer {
	int target;
	int queue; /* a socket to the thread, or -1 */
	pthread_t thread;
};

#define ASYNC_WRITER_INIT(fd) ((struct async_writer){ .target = (fd), .queue = -1 })

/* Takes all of `text` or, if too much is waiting already, none. */
bool async_writer_write(struct async_writer *async_writer, const char *text);
/* Waits for what is queued to be written, but no longer than `timeout_ms`. */
void async_writer_finish(struct async_writer *async_writer, int timeout_ms);
