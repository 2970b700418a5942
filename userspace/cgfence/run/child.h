/* The process that becomes the command, once it is confined. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "cgfence/run/agent_copies.h"
#include "cgfence/run/signals.h"

#define EXIT_CANNOT_CONFINE 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

struct descriptors {
	int *items;
	size_t count, capacity;
};

struct child_plan {
	char *const *arguments;
	char **environment;
	const struct descriptors *kept;
	const struct inherited_signals *signals;
	const char *tmp;
	const struct agent_copies *copies;
};

struct child {
	pid_t pid;
	int pidfd;
	int gate; /* the child waits for a byte on this */
};

#define CHILD_INIT ((struct child){ .pidfd = -1, .gate = -1 })
#define AUTO_CHILD AUTO(child_done)

/* Closes every descriptor above 2 that is not in `kept`. */
int descriptors_close_others(const struct descriptors *kept);
/* Forks the child, which waits. Afterwards only the child holds the descriptors above 2. */
int child_prepare(const struct child_plan *plan, struct child *ret, struct error *error);
/* Lets it go on. It runs the command only if the kernel tells it that it is confined. */
void child_release(struct child *child);
/* Ends and reaps a child that was never released. */
void child_done(struct child *child);
