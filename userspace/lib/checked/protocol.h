/*
 * Between cgfence-git-run and the broker, as messages of process/message.h. A request has `v`, `op`
 * and an absolute `path` with no symlink in its folders. docs/protocol.md lists the operations.
 */
#pragma once

#define BROKER_VERSION 1
/* In ${tmp}. */
#define BROKER_SOCKET "/.cgfence-broker"
/* Starts the reason of a request for content that is held, and is followed by its id. */
#define HELD_REASON "git has a change for it. To see the diff: cgfence approve "

enum answer {
	ANSWER_DONE,    /* with `errno` if the change was allowed but failed */
	ANSWER_LOCKED,  /* to `open`: the broker holds this lock file until `write` or `unlock` */
	ANSWER_KERNEL,  /* git can do without it, so the kernel gives its usual verdict */
	ANSWER_REFUSED, /* with `why`, and `held` if the user can approve it */
};
