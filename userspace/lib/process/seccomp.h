/* Seccomp filters for helpers. No filter allows exec, tracing, or a signal to another process. */
#pragma once

#include "base/error.h"

/* Beyond memory, time and the descriptors that it has. */
enum calls {
	CALLS_READ_FILES = 1 << 0, /* with threads, which watch for hung mounts or look up names */
	CALLS_NETWORK = 1 << 1,
	CALLS_FORK = 1 << 2,
	CALLS_READ_MAPS = 1 << 3,
	CALLS_REWRITE = 1 << 4, /* files that it was given */
	CALLS_MEMFD = 1 << 5,   /* for libbpf from 1.4, and for large entries of the journal */
	CALLS_OPEN_TERMINAL = 1 << 6, /* or, for all that a filter can tell, any file that exists */
};

/* Any other call fails with ENOSYS, on which libraries fall back to an older one. */
int seccomp_allow_only(unsigned int calls, struct error *error);
