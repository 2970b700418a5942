/*
 * The daemon's side of monitoring: compressing the log, feeding the sinks, counting for the
 * metrics. Whatever is slow or talks to the network happens in a process without root.
 */
#pragma once

#include <systemd/sd-event.h>

#include "cgfenced/settings/monitor.h"
#include "eventlog/log.h"

struct vital_signs {
	bool enforcing, gateway_up;
	size_t enforcing_sandboxes, auditing_sandboxes;
	uint64_t policy_serial;
};

/* What monitoring needs of the daemon. */
struct monitor_host {
	sd_event *loop;
	struct event_log *log;
	const char *state_folder;
	bool drops_root;
	void *context;
	void (*publish)(void *context, json_t *event); /* takes it over */
	struct vital_signs (*examine)(void *context);
};

struct monitor;

NEVER_NULL struct monitor *monitor_new(const struct monitor_host *host);
/* What then does not work becomes a `health` event, and is tried again. */
void monitor_configure(struct monitor *monitor, const struct monitor_settings *settings);
/* For each event that was logged. `monitor` may be NULL. */
void monitor_notice(struct monitor *monitor, const json_t *event);
/* Gives the sinks a moment for the last events, and frees it. The loop need not run any more. */
void monitor_stop(struct monitor **monitor);
