/* The daemon's state. It has one thread of control; all that must outlive it is pinned or recorded.
 */
#pragma once

#include <sys/queue.h>
#include <systemd/sd-event.h>

#include "cgfenced/monitor/monitor.h"
#include "cgfenced/settings/settings.h"
#include "eventlog/event.h"
#include "eventlog/log.h"
#include "kernel/kernel.h"

struct user_quota;
struct bundles;
struct connection;
struct jobs;
struct host_ceilings;
struct names;
struct ring_buffer;
struct sandbox;

TAILQ_HEAD(connections, connection);

struct daemon {
	sd_event *loop;
	struct kernel kernel;
	struct event_log log;
	struct daemon_settings settings;
	struct names *names;
	struct monitor *monitor;
	struct userdb *userdb;
	struct mounts host;
	struct sandbox *sandboxes[LIMIT_SANDBOXES]; /* by slot */

	char *settings_problem; /* with the file as it was last read, or NULL */
	struct jobs *jobs;
	struct host_ceilings *ceilings;
	struct bundles *bundles;
	uint64_t policy_serial;  /* of the signed bundle in force, or 0 */
	struct sandbox *outside; /* no sandbox: it holds the rules and counters of `require` */

	struct connections connections;
	LIST_HEAD(, user_quota) quotas;
	uint64_t turns; /* taken by all accounts so far */
	sd_event_source *next_turn;

	struct ring_buffer *ring;
	size_t records_left;    /* of the batch being read */
	sd_event_source *flush; /* a timer for repeats, losses and an unwritten log */
	uint64_t orphan_losses; /* of sandboxes that ended while the log was backed up */
	int reported_log_failure;

	sd_event_source *mount_watch;
	sd_event_source *refresh; /* brings stale tables up to date, one a turn */
	uint32_t refresh_slot;

	int64_t proof_expires; /* a deadline */
	int proof;             /* 0, or why enforcement is not proven */
	struct error problem;
	json_t *broken_promises; /* a sentence under each key of health_set() */
};

#define FOR_EACH_SANDBOX(each, daemon)                                                             \
	for (struct sandbox * each, *const *slot_ = (daemon)->sandboxes;                           \
	     slot_ < (daemon)->sandboxes + LIMIT_SANDBOXES; slot_++)                               \
		if ((each = *slot_))

/* Logs the event and sends it to those who follow. Takes it over. False if it found no room. */
bool publish(struct daemon *daemon, json_t *event);
/* A `health` event, also printed on standard error. `sandbox` may be NULL. */
PRINTF_LIKE(4, 5)
void publish_health(struct daemon *daemon, const struct sandbox *sandbox, bool healthy,
		    const char *format, ...);
/* While any `key` has a problem, `status` is unhealthy and shows it. NULL clears it. */
void health_set(struct daemon *daemon, const char *key, const char *problem);
/* 0 if a test denial has just proven enforcement, otherwise -ENOTRECOVERABLE. */
int prove_enforcement(struct daemon *daemon, struct error *error);

/* Adds a source that owns `fd`, which is closed on failure too. A negative `fd` is returned as is.
 */
static inline int watch_fd(struct daemon *daemon, sd_event_source **ret, int fd, uint32_t events,
			   sd_event_io_handler_t handler, void *context)
{
	const int result =
		fd < 0 ? fd : sd_event_add_io(daemon->loop, ret, fd, events, handler, context);

	if (result < 0)
		close_fd(&fd);
	return result < 0 ? result : sd_event_source_set_io_fd_own(*ret, true);
}
