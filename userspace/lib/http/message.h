/*
 * HTTP/1 messages. None is passed on as it came: each is written afresh from what was understood,
 * so the next reader cannot find its end anywhere else.
 */
#pragma once

#include <llhttp.h>
#include <stdbool.h>

#include "base/buffer.h"

enum framing {
	FRAMING_NONE,
	FRAMING_LENGTH,
	FRAMING_CHUNKS,
	FRAMING_CLOSE,
};

struct header {
	struct buffer name, value;
};

struct headers {
	struct header *items;
	size_t count, capacity;
};

struct http_message {
	llhttp_t parser; /* its `method` is not the request's */
	char *method;
	struct buffer line; /* a request's target, or a response's reason */
	struct headers headers, trailers;
	struct buffer body; /* what has come and has not been taken */
	enum framing framing;
	const char *problem; /* after an error: "its ..." */
	size_t scanned, trailer_bytes;
	bool bodiless;       /* set by the caller: a response to HEAD or CONNECT */
	bool keeps_trailers; /* set by the caller, for HTTP/2. If not, they are dropped */
	bool in_name, has_head, complete, keep_alive;
};

void http_message_init(struct http_message *message, llhttp_type_t type);
void http_message_done(struct http_message *message);
/* Takes the head from `in` once it is whole. 0, -EAGAIN, -EBADMSG or -E2BIG. */
int http_message_read_head(struct http_message *message, struct buffer *in);
/* Moves from `in` to `body`, up to the message's end. 0 or -EBADMSG. */
int http_message_read_body(struct http_message *message, struct buffer *in);

bool header_is(const struct header *header, const char *name);
/* The first value, or NULL. */
const char *http_message_header(const struct http_message *message, const char *name);
size_t http_message_count(const struct http_message *message, const char *name);
void http_message_remove(struct http_message *message, const char *name);
void http_message_set(struct http_message *message, const char *name, const char *value);
bool http_message_is_websocket(const struct http_message *message);
bool http_message_asks(const struct http_message *request, const char *method);
/* llhttp has no such text, and aborts on a status that it does not know. */
const char *http_status_phrase(unsigned status);

/* All that follows the first line. `connection` is that header's value, or NULL. */
void http_message_write_headers(const struct http_message *message, enum framing framing,
				const char *connection, struct buffer *out);
/* Takes `length` bytes from `body`. Call it no more once the message is complete and drained. */
void http_message_write_body(struct http_message *message, size_t length, enum framing framing,
			     struct buffer *out);
