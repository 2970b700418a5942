/*
 * The daemon's state. One thread runs its event loop, and all that must outlive it is pinned or
 * recorded. A part that waits for another is not called back: daemon_wake() has each look again.
 */
#pragma once

#include "cgfenced/monitor/monitor.h"
#include "cgfenced/settings/settings.h"
#include "decide/leases.h"
#include "eventlog/event.h"
#include "eventlog/log.h"
#include "ip/hosts_file.h"
#include "kernel/listeners.h"
#include "process/jobs.h"

#define USER_COUNT (LIMIT_SANDBOXES + 1)

struct daemon {
	struct kernel kernel;
	struct daemon_settings settings;
	struct mounts host;
	uint64_t mounts_version; /* rises when tables have to be compiled again */
	struct hosts_file hosts_file;

	struct sandbox *sandboxes[LIMIT_SANDBOXES]; /* by slot */
	struct sandbox *outside; /* no sandbox: it holds the rules and counters of `require` */
	struct user *users[USER_COUNT];
	bool has_lost_cgroups; /* the kernel says that some sandbox's may have been removed */

	struct event_log log;
	struct monitor *monitor;
	void (*subscriber)(struct daemon *daemon, const json_t *event, const char *line);
	struct ring_buffer *ring;
	size_t records_left;    /* of the batch being read */
	uint64_t denials_taken; /* so far, to be worded */
	uint64_t orphan_losses; /* of sandboxes that ended while the log was backed up */

	struct fleet *fleet;
	struct server *server;
	sd_event_source *wake, *flush, *ring_watch;
	bool is_stopping;

	int64_t proof_expires; /* a deadline */
	int proof;             /* 0, or why enforcement is not proven */
	struct error proof_problem;
	json_t *problems; /* see problem_set() */
};

#define FOR_EACH_IN(type, each, slots)                                                             \
	for (type * each, *const *slot_ = (slots); slot_ < (slots) + COUNT_OF(slots); slot_++)     \
		if ((each = *slot_))
#define FOR_EACH_SANDBOX(each, daemon) FOR_EACH_IN(struct sandbox, each, (daemon)->sandboxes)
#define FOR_EACH_USER(each, daemon) FOR_EACH_IN(struct user, each, (daemon)->users)

/* In a later turn of the loop, whatever waits looks whether it can go on. */
static inline void daemon_wake(struct daemon *daemon)
{
	if (daemon->wake)
		sd_event_source_set_enabled(daemon->wake, SD_EVENT_ONESHOT);
}
