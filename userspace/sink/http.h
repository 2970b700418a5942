/* Posts batches of records, and decides what each answer means for them. */
#pragma once

#include "sink/http_client.h"

/* What a collector has done with a request. */
struct receipt {
	int status;    /* as in HTTP, of the first record that failed; negative if no answer came */
	size_t stored; /* records at the start of a failed request that need not be sent again */
	json_int_t rejected; /* records that a successful one turns down for good */
	bool is_foreign;   /* the answer is not of the protocol, so nothing is known to be stored */
	const char *words; /* about those or the failure, where the answer has a place for them */
};

struct http_dialect {
	struct http_format format;
	bool takes_nothing; /* a request without records is valid */
	bool limits_age;    /* a record may be refused for its time */
	void (*encode)(const struct record *records, size_t count, struct buffer *into);
	/* Completes the receipt, where the answer's body says more than its status. */
	void (*read_answer)(const json_t *answer, size_t count, struct receipt *receipt);
};

#define HTTP_TRANSPORT(function)                                                                   \
	{                                                                                          \
		.batch_events = 500, .gather_ms = 200, .send = (function), .close = http_hang_up   \
	}

int http_deliver(struct delivery *delivery, const struct http_dialect *dialect,
		 struct record *records, size_t count);
