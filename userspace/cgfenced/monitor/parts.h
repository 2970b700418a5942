/* What the files of this folder share. */
#pragma once

#include "cgfenced/monitor/feed.h"
#include "cgfenced/monitor/monitor.h"
#include "eventlog/archives.h"
#include "process/helper.h"

struct sink {
	struct monitor *monitor;
	json_t *settings;
	const char *name;
	int position_file;
	json_int_t done; /* every event up to this one was delivered, or is counted as missed */
	json_int_t unannounced; /* of those missed */
	uint64_t missed, failures;
	unsigned int failures_in_a_row;
	int64_t behind_since; /* a deadline that has passed; DEADLINE_NEVER while it is not */
	sd_event_source *retry, *announcement;

	struct helper worker;
	struct feed feed;
	char *problem;
	uint64_t asked_pause; /* in seconds */
};

struct metrics_server {
	uint8_t address[16];
	uint16_t port;
	struct helper helper;
	int listener; /* while that runs */
	struct feed feed;
	sd_event_source *retry;
	unsigned int failures_in_a_row;
	int64_t settled; /* a deadline, after which a failure is no longer one in a row */
};

struct compactor {
	struct helper helper;
	struct compression compression;
	json_int_t seen_first; /* the log's, when it last looked for work */
	bool has_failed;
};

struct monitor {
	struct monitor_host host;
	sd_event_source *news; /* runs once the daemon has nothing better to do */
	bool is_stopping;
	json_int_t first_counted; /* the first event since the daemon started */
	json_t *counters; /* the last that cgfence-metrics sent, for the next one to go on from */
	struct compactor compactor;
	ARRAY(struct sink *) sinks;
	struct metrics_server server;
};

/* failure.c. `details` are further members, or NULL, and are taken over. */
PRINTF_LIKE(4, 5)
void monitor_say(struct monitor *monitor, bool healthy, json_t *details, const char *format, ...);
/* Longer with each failure, and uneven so that a fleet does not come back all at once. */
uint64_t pause_after_failures(unsigned int failures);

/* compactor.c */
void compactor_look_for_work(struct monitor *monitor);
void compactor_stop(struct monitor *monitor);

/* sink.c */
NEVER_NULL struct sink *sink_new(struct monitor *monitor, json_t *settings);
/* Goes on from the same position. A sink that is waiting to try again does so now. */
void sink_reconfigure(struct sink *sink, json_t *settings);
void sink_wake(struct sink *sink);
/* Has it send what is left and end, unless it is failing. */
void sink_wind_down(struct sink *sink);
/* What the metrics show of it. */
json_t *sink_describe(const struct sink *sink);
void sink_free(struct sink *sink);

/* position.c */
void position_open(struct sink *sink);
/* Moves on to `through`. Of the events on the way, all but `handled` were missed. */
void position_advance(struct sink *sink, json_int_t through, json_int_t handled);

/* metrics_server.c */
void metrics_server_configure(struct monitor *monitor, const struct monitor_settings *settings);
void metrics_server_stop(struct monitor *monitor);
