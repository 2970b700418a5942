/* The connection to an HTTP collector. */
#pragma once

#include "sink/transport.h"

enum http_status {
	STATUS_BAD_REQUEST = 400,
	STATUS_CONFLICT = 409,
	STATUS_TOO_LARGE = 413,
	STATUS_UNPROCESSABLE = 422,
	STATUS_BUSY = 429,
};

struct http_format {
	const char *default_path; /* for a URL that has none */
	const char *content_type;
	bool compresses; /* unless the settings say otherwise */
};

/*
 * Returns the answer's status. -ECONNRESET if the request was sent and not answered, and otherwise
 * -EIO. It may change `body`.
 */
int http_post(struct delivery *delivery, const struct http_format *format, struct buffer *body,
	      struct buffer *ret_answer);
/* The start of a collector's words, on one line and without the secrets that it was sent. */
NEVER_NULL char *http_excerpt(const json_t *settings, const char *bytes, size_t length);
void http_hang_up(void);
