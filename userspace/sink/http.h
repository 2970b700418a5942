/* Posts batches of records, and decides what each answer means for them. */
#pragma once

#include "sink/transport.h"

struct http_dialect {
	const char *default_path; /* for a URL that has none */
	const char *content_type;
	bool compresses; /* unless the settings say otherwise */
	void (*encode)(const struct record *records, size_t count, struct buffer *into);
	/* How many records a successful answer turns down, if the protocol can say so. */
	json_int_t (*count_rejected)(const struct buffer *answer);
};

#define HTTP_BATCH_EVENTS 500
#define HTTP_GATHER_MS 200

int http_deliver(struct delivery *delivery, const struct http_dialect *dialect,
		 struct record *records, size_t count);
void http_hang_up(void);
