#include "gateway/http2/session.h"

#include <errno.h>
#include <sys/param.h>

#include "gateway/http2/incoming.h"
#include "gateway/http2/outgoing.h"

/* Only the streams' windows hold a peer back, so that one that is stuck stops no other. */
#define CONNECTION_WINDOW (1 << 30)
/* A peer that leaves this many frames unread gets no more of them made. */
#define MOST_QUEUED_FRAMES 1024

struct http2_stream *http2_stream_new(struct http2_session *session)
{
	struct http2_stream *stream = xcalloc(1, sizeof(*stream));

	stream->session = session;
	TAILQ_INSERT_TAIL(&session->streams, stream, siblings);
	session->stream_count++;
	return stream;
}

static void stream_free(struct http2_stream *stream)
{
	if (stream->channel)
		channel_close(stream->channel);
	incoming_done(stream);
	http_message_done(&stream->outgoing);
	TAILQ_REMOVE(&stream->session->streams, stream, siblings);
	stream->session->stream_count--;
	free(stream);
}

void http2_stream_attach(struct http2_stream *stream, struct channel *channel)
{
	channel_open_in_memory(channel, &stream->channel);
	stream->was_attached = true;
	outgoing_begin(stream);
}

void http2_stream_reset(struct http2_stream *stream, uint32_t code)
{
	if (stream->is_reset || stream->is_closed)
		return;
	stream->is_reset = true;
	if (!stream->id)
		stream->is_closed = true;
	else if (nghttp2_submit_rst_stream(stream->session->library, 0, stream->id, code) < 0)
		stream->session->is_over = true;
}

static int on_begin_headers(nghttp2_session *library, const nghttp2_frame *frame, void *session)
{
	if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
		return 0;
	struct http2_stream *stream = http2_stream_new(session);

	stream->id = frame->hd.stream_id;
	return nghttp2_session_set_stream_user_data(library, stream->id, stream);
}

/* nghttp2 ends both texts with a NUL, and lets no other control character but a tab into them. */
static int on_header(nghttp2_session *library, const nghttp2_frame *frame, const uint8_t *name,
		     UNUSED size_t name_length, const uint8_t *value, UNUSED size_t value_length,
		     UNUSED uint8_t flags, UNUSED void *session)
{
	struct http2_stream *stream =
		nghttp2_session_get_stream_user_data(library, frame->hd.stream_id);

	if (stream && frame->hd.type == NGHTTP2_HEADERS)
		incoming_add_field(stream, (const char *)name, (const char *)value);
	return 0;
}

static int on_data(nghttp2_session *library, UNUSED uint8_t flags, int32_t id, const uint8_t *bytes,
		   size_t length, UNUSED void *session)
{
	struct http2_stream *stream = nghttp2_session_get_stream_user_data(library, id);

	if (stream)
		incoming_add_data(stream, bytes, length);
	return nghttp2_session_consume_connection(library, length);
}

static bool ends_stream(const nghttp2_frame *frame)
{
	return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
	       (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
}

static int on_frame(nghttp2_session *library, const nghttp2_frame *frame, void *context)
{
	struct http2_session *session = context;
	struct http2_stream *stream =
		nghttp2_session_get_stream_user_data(library, frame->hd.stream_id);

	session->has_settings |= frame->hd.type == NGHTTP2_SETTINGS;
	if (!stream)
		return 0;
	stream->incoming.ended |= ends_stream(frame);
	if (frame->hd.type == NGHTTP2_HEADERS)
		incoming_end_block(stream);
	return 0;
}

static int on_invalid_frame(UNUSED nghttp2_session *library, UNUSED const nghttp2_frame *frame,
			    int code, void *context)
{
	struct http2_session *session = context;

	/* These two come of frames that crossed on the way. */
	session->saw_malformed |=
		code != NGHTTP2_ERR_REFUSED_STREAM && code != NGHTTP2_ERR_STREAM_CLOSED;
	return 0;
}

static int on_frame_sent(nghttp2_session *library, const nghttp2_frame *frame, UNUSED void *session)
{
	struct http2_stream *stream =
		nghttp2_session_get_stream_user_data(library, frame->hd.stream_id);

	if (!stream || !ends_stream(frame))
		return 0;
	stream->is_sent = true;
	if (stream->channel)
		stream->channel->shut = true;
	return 0;
}

/* What a server has sent is still to be delivered. A client wants nothing more. */
static int on_close(nghttp2_session *library, int32_t id, uint32_t code, UNUSED void *session)
{
	struct http2_stream *stream = nghttp2_session_get_stream_user_data(library, id);

	if (!stream)
		return 0;
	stream->is_closed = true;
	stream->reset_code = code;
	if (stream->session->is_server)
		stream_free(stream);
	return 0;
}

static int make_library(struct http2_session *session)
{
	nghttp2_session_callbacks *callbacks = NULL;
	nghttp2_option *options = NULL;
	int result = nghttp2_session_callbacks_new(&callbacks) ?: nghttp2_option_new(&options);

	if (result == 0) {
		nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks,
									on_begin_headers);
		nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
		nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
		nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
		nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks,
									     on_invalid_frame);
		nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
		nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
		nghttp2_option_set_no_auto_window_update(options, 1);
		nghttp2_option_set_no_closed_streams(options, 1);
		nghttp2_option_set_max_send_header_block_length(options, 2 * LIMIT_HTTP_HEAD_BYTES);
		/* Servers do send such blanks, and they are trimmed as in HTTP/1.1. */
		nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
		result = (session->is_server ? nghttp2_session_server_new2
					     : nghttp2_session_client_new2)(
			&session->library, callbacks, session, options);
	}
	nghttp2_option_del(options);
	nghttp2_session_callbacks_del(callbacks);
	return result;
}

int http2_session_init(struct http2_session *session, bool is_server, struct quota *quota)
{
	const nghttp2_settings_entry settings[] = {
		{ NGHTTP2_SETTINGS_ENABLE_PUSH, 0 },
		{ NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, LIMIT_HTTP2_STREAMS_PER_CONNECTION },
		{ NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, LIMIT_HTTP2_WINDOW_BYTES },
	};

	*session = (struct http2_session){ .quota = quota, .is_server = is_server };
	TAILQ_INIT(&session->streams);
	/* The first setting is a client's alone. */
	if (make_library(session) < 0 ||
	    nghttp2_submit_settings(session->library, 0, settings + is_server,
				    COUNT_OF(settings) - is_server) < 0 ||
	    nghttp2_session_set_local_window_size(session->library, 0, 0, CONNECTION_WINDOW) < 0)
		return -ENOMEM;
	return 0;
}

void http2_session_done(struct http2_session *session)
{
	nghttp2_session_del(TAKE(session->library));
	for (struct http2_stream *stream = TAILQ_FIRST(&session->streams), *next; stream;
	     stream = next) {
		next = TAILQ_NEXT(stream, siblings);
		stream_free(stream);
	}
}

static bool is_backed_up(const struct http2_session *session)
{
	return nghttp2_session_get_outbound_queue_size(session->library) >= MOST_QUEUED_FRAMES;
}

static bool read_frames(struct http2_session *session, struct channel *wire)
{
	if (session->is_over || is_backed_up(session))
		return false;
	const bool moved = channel_fill(wire) || wire->in.length;
	const ssize_t used = nghttp2_session_mem_recv(
		session->library, (const uint8_t *)buffer_text(&wire->in), wire->in.length);

	buffer_done(&wire->in);
	session->saw_malformed |= used < 0;
	session->is_over |= used < 0 || wire->ended;
	return moved;
}

static bool write_frames(struct http2_session *session, struct channel *wire)
{
	bool moved = false;

	while (!session->is_over && channel_has_room(wire)) {
		const uint8_t *bytes;
		const ssize_t length = nghttp2_session_mem_send(session->library, &bytes);

		if (length > 0) {
			buffer_add(&wire->out, bytes, (size_t)length);
			moved = true;
			continue;
		}
		session->is_over = length < 0 || (!nghttp2_session_want_read(session->library) &&
						  !nghttp2_session_want_write(session->library));
		return moved || session->is_over;
	}
	return moved;
}

static bool let_go(struct http2_stream *stream)
{
	/* A client that has its whole answer is only told to stop sending. */
	if (stream->session->is_server)
		http2_stream_reset(stream,
				   stream->is_sent ? NGHTTP2_NO_ERROR : NGHTTP2_INTERNAL_ERROR);
	else
		http2_stream_reset(stream, NGHTTP2_CANCEL);
	if (!stream->is_closed)
		return false;
	stream_free(stream);
	return true;
}

static bool run_stream(struct http2_stream *stream, const struct channel *wire)
{
	if (stream->session->is_over && !stream->is_closed) {
		stream->is_closed = true;
		stream->reset_code = stream->id ? NGHTTP2_NO_ERROR : NGHTTP2_REFUSED_STREAM;
	}
	if (!stream->channel)
		return stream->was_attached && let_go(stream);
	const bool delivered = incoming_deliver(stream);

	if (stream->is_closed || stream->is_reset) {
		stream->channel->shut = true;
		return delivered;
	}
	/* nghttp2 would queue any number of heads for a peer that does not read. */
	return (channel_has_room(wire) && outgoing_collect(stream)) || delivered;
}

bool http2_session_run(struct http2_session *session, struct channel *wire)
{
	bool moved = read_frames(session, wire);

	for (struct http2_stream *stream = TAILQ_FIRST(&session->streams), *next; stream;
	     stream = next) {
		next = TAILQ_NEXT(stream, siblings);
		moved |= run_stream(stream, wire);
	}
	return write_frames(session, wire) || moved;
}

struct http2_stream *http2_session_next_request(const struct http2_session *session)
{
	struct http2_stream *stream;

	TAILQ_FOREACH(stream, &session->streams, siblings)
		if (stream->incoming.has_head && !stream->was_attached && !stream->is_reset)
			return stream;
	return NULL;
}

/* nghttp2 would queue streams past the server's limit, and keep even the cancelled ones. */
bool http2_session_has_room(const struct http2_session *session)
{
	const size_t most = nghttp2_session_get_remote_settings(
		session->library, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);

	return session->has_settings && !session->is_over &&
	       nghttp2_session_check_request_allowed(session->library) &&
	       session->stream_count < MIN(most, LIMIT_HTTP2_STREAMS_PER_CONNECTION);
}
