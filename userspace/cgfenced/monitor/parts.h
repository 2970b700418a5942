/* What the files of this folder share. */
#pragma once

#include "cgfenced/monitor/feed.h"
#include "cgfenced/monitor/monitor.h"
#include "eventlog/archives.h"
#include "monitor/protocol.h"
#include "process/helper.h"

/* A sink, or the metrics server. */
struct worker {
	struct monitor *monitor;
	json_int_t id;
	json_t *settings;
	bool is_metrics;
	json_int_t failures; /* of a sink in a row, before this start */
	struct helper helper;
	struct feed feed;
	int listener; /* while the metrics server runs */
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
	struct helper helper; /* cgfence-monitor, while there are workers */
	json_t *wanted;       /* the settings of each worker */
	ARRAY(struct worker *) workers;
	json_int_t workers_made;
};

/* compactor.c */
void compactor_look_for_work(struct monitor *monitor);
void compactor_stop(struct monitor *monitor);

/* health.c */
/* A `health` event. `details` are further members, or NULL, and are taken over. */
PRINTF_LIKE(4, 5)
void monitor_say(struct monitor *monitor, bool healthy, json_t *details, const char *format, ...);

/* worker.c */
/* Sends cgfence-monitor a message, which is taken over. */
void monitor_tell(struct monitor *monitor, const char *op, struct message message);
NEVER_NULL struct worker *worker_new(struct monitor *monitor, json_t *settings);
/* Ends its process if the settings differ. */
void worker_reconfigure(struct worker *worker, json_t *settings);
/* A sink is fed the events that follow `after`. */
void worker_start(struct worker *worker, json_int_t after);
void worker_free(struct worker *worker);
