/*
 * The one way in which cgfenced starts and supervises another program, on the default event loop.
 * Nothing here waits for it. One that is stopped, or leaves pings unanswered, is killed.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <systemd/sd-event.h>

#include "base/error.h"
#include "process/kinds.h"
#include "process/message.h"

#define HELPER_TICK_SECONDS 2

struct helper_options {
	enum helper_kind kind;
	uid_t user; /* whom it works for */
	bool as_user;
	int input, output, fds[2]; /* become 0, 1, HELPER_FIRST_FD and the next; 0 for none */
	bool answers_pings;        /* {"op":"ping"}, with {"op":"pong"} */

	void *context;
	/* It has a socket only with this. A negative result ends it. */
	int (*take)(void *context, const struct message *message);
	void (*tick)(void *context); /* optional */
	/* `status` is an exit status, or negative. `how` is "cgfence-x ended (signal 9)". */
	void (*ended)(void *context, int status, const char *how);
};

/* All zeroes does not run. Only `ended` and `tick` may free it. */
struct helper {
	pid_t pid;
	struct helper_options options;
	sd_event_source *child, *socket, *ticker, *retry;
	struct outbox outbox;
	unsigned int silent_ticks;
	unsigned int failures; /* in quick succession */
	uint64_t started;
};

/* Opens every program and keeps it open, so that an upgrade does not mix two builds. */
void helpers_prepare(void);
/* How many of a user's were killed and have yet to die, as on a hung mount. */
size_t helpers_dying(uid_t user);

int helper_start(struct helper *helper, const struct helper_options *options, struct error *error);
/* Takes over all that the message holds. It is dropped while the helper does not run. */
void helper_send(struct helper *helper, struct message message);
/* Sends what the socket has room for now, rather than in a later turn. */
void helper_flush(struct helper *helper);
/* Takes what it has sent by now. */
void helper_drain(struct helper *helper);
/* Has `start` called after a pause that grows with each failure. */
void helper_retry(struct helper *helper, sd_event_time_handler_t start, void *context);
/* Whether it runs, answers, and does not keep dying. */
bool helper_is_well(const struct helper *helper);
/* Kills it without a call of `ended`, and cancels a retry. */
void helper_stop(struct helper *helper);

/* The loop of all this. */
sd_event *main_loop(void);
/* Sets a timer on it, in place of the one that `timer` held. A laptop's sleep counts. */
void timer_set(sd_event_source **timer, uint64_t microseconds, sd_event_time_handler_t handler,
	       void *context);
bool timer_is_set(sd_event_source *timer);

/* Adds a source that owns `fd`, which is closed on failure too. A negative `fd` is returned. */
static inline int watch_fd(sd_event_source **ret, int fd, uint32_t events,
			   sd_event_io_handler_t handler, void *context)
{
	const int result =
		fd < 0 ? fd : sd_event_add_io(main_loop(), ret, fd, events, handler, context);

	if (result < 0)
		close_fd(&fd);
	return result < 0 ? result : sd_event_source_set_io_fd_own(*ret, true);
}
