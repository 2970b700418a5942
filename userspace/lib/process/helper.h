/* A child of the daemon that has no root, and a line to it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <systemd/sd-event.h>

#include "process/helper_main.h"

/* All zeroes is none. */
struct helper {
	pid_t pid;
	int line;
	sd_event_source *watch;
};

struct helper_plan {
	const char *name;
	int program; /* a descriptor to execute */
	int fds[2];  /* become HELPER_FIRST_FD and the next; 0 for none */
	bool drops_root;
};

/* From PREFIX/libexec/cgfence, or from beside a daemon that runs in its build folder. */
int helper_open_program(const char *name);
int helper_start(struct helper *helper, const struct helper_plan *plan);
/* `handler` is called for each packet, and when the helper has ended. */
int helper_watch(struct helper *helper, sd_event *loop, sd_event_io_handler_t handler,
		 void *context);
/* Whether there is a packet, or the end, before the deadline. */
bool helper_await(const struct helper *helper, int64_t deadline);
/* Ends it if it still runs, and returns its wait status. */
int helper_stop(struct helper *helper);
/* "NAME ended (signal 9)". The caller frees it. */
NEVER_NULL char *helper_describe_end(const char *name, int status);
