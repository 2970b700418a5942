/*
 * One HTTP/2 connection, with a client or with a server. Each stream is put into HTTP/1.1 and back
 * on a channel in memory, so the code that judges and carries a request is the same for both
 * versions. incoming.c and outgoing.c are the two directions.
 */
#pragma once

#include <nghttp2/nghttp2.h>

#include "gateway/quota.h"
#include "gateway/tls/channel.h"
#include "http/message.h"

/* How much of a body moves at a time. */
#define HTTP2_PIECE_BYTES ((size_t)32 << 10)

/* The header block that is arriving. */
struct http2_block {
	char *path, *authority, *length;
	unsigned status;
	struct buffer fields, cookies;
	bool expects_trailers;
};

struct http2_incoming {
	struct http2_block block;
	char *method;
	struct buffer heads, body, trailers; /* that the channel has yet to get */
	size_t taken;                        /* of `body` */
	uint64_t received, length;
	bool has_head, is_chunked, ended, is_delivered, is_wide;
};

struct http2_stream {
	TAILQ_ENTRY(http2_stream) siblings;
	struct http2_session *session;
	int32_t id;              /* 0 until a request has been submitted */
	struct channel *channel; /* NULL until it is attached, and once that has closed */
	struct http2_incoming incoming;
	struct http_message outgoing;
	uint32_t reset_code; /* with which it closed */
	bool was_attached, is_sent, is_reset, is_closed;
};

struct http2_session {
	nghttp2_session *library;
	struct quota *quota;
	TAILQ_HEAD(, http2_stream) streams;
	size_t stream_count;
	bool is_server; /* the gateway's part */
	bool has_settings, is_over;
	bool saw_malformed; /* for the caller to clear */
};

/* Returns 0 or -ENOMEM. Either way it needs http2_session_done(), and must not move. */
int http2_session_init(struct http2_session *session, bool is_server, struct quota *quota);
/* Closes the channels that are still attached. */
void http2_session_done(struct http2_session *session);
/* Moves what it can between `wire` and the streams' channels, and says whether that was anything.
 */
bool http2_session_run(struct http2_session *session, struct channel *wire);
/* A client's request that is neither attached nor reset yet, or NULL. */
struct http2_stream *http2_session_next_request(const struct http2_session *session);
/* Whether the server would take another stream now. */
bool http2_session_has_room(const struct http2_session *session);

NEVER_NULL struct http2_stream *http2_stream_new(struct http2_session *session);
/* Opens `channel` in memory. Closing it before the stream's end resets the stream. */
void http2_stream_attach(struct http2_stream *stream, struct channel *channel);
void http2_stream_reset(struct http2_stream *stream, uint32_t code);
