/* Notices that a process waits for a filesystem that does not answer, and says which. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define STALL_SECONDS 10
#define STALL_LOOK_MS 250

/* Set `patience_ms`, and leave the rest zero. */
struct stall_watch {
	int patience_ms;
	pid_t pid;
	int syscall, io, memory; /* its files in /proc */
	char *activity;          /* what it was doing at the last look */
	int64_t due;             /* when that has lasted too long */
};

/* For the first thread of a process. One that watches itself does this before it gives up root. */
void stall_watch_open(struct stall_watch *watch, pid_t pid);
/*
 * To be called about every STALL_LOOK_MS. Reads only /proc. Returns -ETIMEDOUT, with the mount's
 * name, once one system call on a file has outlasted the patience. Other waits never count.
 */
int stall_watch_look(struct stall_watch *watch, struct error *error);
void stall_watch_done(struct stall_watch *watch);
