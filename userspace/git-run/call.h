/* One reported system call, decoded, and the ways to answer it. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/memory.h"

enum call_kind {
	CALL_OTHER, /* not git's, or not one that can be followed */
	CALL_OPEN,
	CALL_UNLINK,
	CALL_RMDIR,
	CALL_MKDIR,
	CALL_RENAME,
	CALL_SYMLINK,
	CALL_CHMOD,
	CALL_FSTAT,
	CALL_CLOSE,
};

struct call {
	enum call_kind kind;
	int listener;
	uint64_t id;
	pid_t pid;
	char *path;   /* absolute, with no symlink in its folders */
	char *second; /* the new path of a rename, or a symlink's content */
	int flags, fd;
	mode_t mode;
	uint64_t status_at; /* where fstat() wants its result */
};

/* What was last looked up, since calls come in runs from one process and for one folder. */
struct call_cache {
	pid_t pid;
	bool is_git;
	char *cwd;
	char *folder, *real_folder;
	bool is_blind; /* the kernel would not show a caller's memory */
};

#define AUTO_CALL AUTO(call_done)

/* Waits for the next. Negative if its caller has gone. */
int call_receive(int listener, struct seccomp_notif *ret);
void call_decode(int listener, const struct seccomp_notif *notice, struct call_cache *cache,
		 struct call *ret);
void call_done(struct call *call);
/* For when a folder may have moved or become a link. */
void call_cache_done(struct call_cache *cache);

/* Lets the kernel carry it out, and judge it. */
void call_continue(int listener, uint64_t id);
/* `result` is its value, or a negative errno. */
void call_return(const struct call *call, int result);
void call_return_status(const struct call *call, const struct stat *status);
/* Gives the caller a copy of `fd` in a free slot, and returns that. */
int call_give_slot(const struct call *call, int fd);
void call_kill_caller(const struct call *call);
