/* The ways to a collector. A process has one, so each keeps its state to itself, and may wait. */
#pragma once

#include "base/error.h"
#include "sink/record.h"

#define COLLECTOR_PATIENCE_SECONDS 30

struct delivery {
	json_t *settings;
	bool as_ocsf;
	json_int_t refused;     /* events that the collector will never take */
	struct error refusal;   /* its answer to the last of those */
	json_int_t asked_pause; /* in seconds */
	struct error error;
};

struct transport {
	size_t batch_events;
	int gather_ms;                             /* how long a batch waits to fill */
	size_t default_max_size, largest_max_size; /* of a record's text; 0 for no limit */
	/* Connects when first needed. It may shorten the records. */
	int (*send)(struct delivery *delivery, struct record *records, size_t count);
	/* Only where sending proves nothing: after a silence, finds out if all has arrived. */
	int (*confirm)(struct delivery *delivery);
	void (*close)(void);
};

extern const struct transport journal_transport, syslog_datagram_transport, syslog_stream_transport,
	otlp_transport, webhook_transport, splunk_transport, elasticsearch_transport;
