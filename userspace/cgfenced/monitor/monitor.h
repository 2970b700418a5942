/*
 * The daemon's side of monitoring: compressing the log, feeding the sinks and the metrics.
 * Whatever is slow or talks to the network happens in a process without root.
 */
#pragma once

#include "cgfenced/settings/settings.h"
#include "eventlog/log.h"

/* What monitoring needs of the daemon. */
struct monitor_host {
	struct event_log *log;
	const char *state_folder;
	void *context;
	void (*publish)(void *context, json_t *event);  /* takes it over */
	json_t *(*status)(void *context, uid_t viewer); /* the members of the reply to `status` */
};

struct monitor;

NEVER_NULL struct monitor *monitor_new(const struct monitor_host *host);
/* What then does not work becomes a `health` event, and is tried again. */
void monitor_configure(struct monitor *monitor, const struct monitor_settings *settings);
/* For each event that was logged. `monitor` may be NULL. */
void monitor_notice(struct monitor *monitor);
/* Runs the loop for up to a second for the sinks' last events, and frees it. Not in a handler. */
void monitor_stop(struct monitor **monitor);
