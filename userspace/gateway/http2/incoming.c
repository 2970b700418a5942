#include "gateway/http2/incoming.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "gateway/http/grpc.h"

static void block_done(struct http2_block *block)
{
	free(block->path);
	free(block->authority);
	free(block->length);
	buffer_done(&block->fields);
	buffer_done(&block->cookies);
	*block = (struct http2_block){ 0 };
}

void incoming_done(struct http2_stream *stream)
{
	struct http2_incoming *incoming = &stream->incoming;

	stream->session->quota->used[QUOTA_WIDE_STREAMS] -= incoming->is_wide;
	block_done(&incoming->block);
	free(incoming->method);
	buffer_done(&incoming->heads);
	buffer_done(&incoming->body);
	buffer_done(&incoming->trailers);
}

static void keep(char **place, const char *value)
{
	free(*place);
	*place = xstrdup(value);
}

/* The scheme is left out: whatever the client says, the request goes on over TLS. */
static void add_pseudo_field(struct http2_incoming *incoming, const char *name, const char *value)
{
	if (text_equal(name, ":method"))
		keep(&incoming->method, value);
	else if (text_equal(name, ":path"))
		keep(&incoming->block.path, value);
	else if (text_equal(name, ":authority"))
		keep(&incoming->block.authority, value);
	else if (text_equal(name, ":status"))
		incoming->block.status = (unsigned)strtoul(value, NULL, 10);
}

void incoming_add_field(struct http2_stream *stream, const char *name, const char *value)
{
	struct http2_block *block = &stream->incoming.block;

	/* What is kept by then is enough for the reader to refuse it. */
	if (block->fields.length + block->cookies.length > LIMIT_HTTP_HEAD_BYTES)
		return;
	block->expects_trailers |= text_equal(name, "trailer") ||
				   (text_equal(name, "content-type") && grpc_is_type(value));
	if (name[0] == ':')
		add_pseudo_field(&stream->incoming, name, value);
	else if (text_equal(name, "content-length"))
		keep(&block->length, value);
	else if (text_equal(name, "cookie"))
		buffer_printf(&block->cookies, "%s%s", block->cookies.length ? "; " : "", value);
	/* Another host than the authority makes two Host headers, which are refused. */
	else if (!text_equal(name, "host") || !block->authority ||
		 strcasecmp(value, block->authority) != 0)
		buffer_printf(&block->fields, "%s: %s\r\n", name, value);
}

static void write_fields(const struct http2_block *block, struct buffer *out)
{
	buffer_add_text(out, buffer_text(&block->fields));
	if (block->cookies.length)
		buffer_printf(out, "cookie: %s\r\n", block->cookies.data);
}

/* Only chunks can be followed by trailers, so a response that has them loses its length. */
static void write_framing(struct http2_stream *stream)
{
	struct http2_incoming *incoming = &stream->incoming;
	const struct http2_block *block = &incoming->block;
	const bool is_response = !stream->session->is_server;
	const bool is_bodiless = !is_response || http_message_asks(&stream->outgoing, "HEAD") ||
				 block->status == HTTP_STATUS_NO_CONTENT ||
				 block->status == HTTP_STATUS_NOT_MODIFIED;

	incoming->is_chunked =
		!incoming->ended && (!block->length || (is_response && block->expects_trailers));
	if (incoming->is_chunked)
		buffer_add_text(&incoming->heads, "Transfer-Encoding: chunked\r\n");
	else if (block->length || !is_bodiless)
		buffer_printf(&incoming->heads, "Content-Length: %s\r\n", block->length ?: "0");
	incoming->length = block->length ? strtoull(block->length, NULL, 10) : 0;
}

static void write_head(struct http2_stream *stream)
{
	struct http2_incoming *incoming = &stream->incoming;
	const struct http2_block *block = &incoming->block;
	struct buffer *out = &incoming->heads;

	/* Only CONNECT has no path. */
	if (stream->session->is_server)
		buffer_printf(out, "%s %s HTTP/1.1\r\n", incoming->method, block->path ?: "/");
	else
		buffer_printf(out, "HTTP/1.1 %03u \r\n", block->status);
	if (block->authority)
		buffer_printf(out, "Host: %s\r\n", block->authority);
	write_fields(block, out);
	incoming->has_head = stream->session->is_server || block->status >= HTTP_STATUS_OK;
	if (incoming->has_head)
		write_framing(stream);
	buffer_add_text(out, "\r\n");
}

/* No window bounds interim responses. A request's trailers are dropped, as in HTTP/1.1. */
void incoming_end_block(struct http2_stream *stream)
{
	struct http2_incoming *incoming = &stream->incoming;

	if (incoming->heads.length > LIMIT_HTTP_HEAD_BYTES && !incoming->has_head)
		http2_stream_reset(stream, NGHTTP2_ENHANCE_YOUR_CALM);
	else if (!incoming->has_head)
		write_head(stream);
	else if (!stream->session->is_server)
		write_fields(&incoming->block, &incoming->trailers);
	block_done(&incoming->block);
}

void incoming_add_data(struct http2_stream *stream, const uint8_t *bytes, size_t length)
{
	buffer_add(&stream->incoming.body, bytes, length);
	stream->incoming.received += length;
}

/* A distant server sends one window in a round trip, which would make downloads crawl. */
static void widen(struct http2_stream *stream)
{
	struct http2_session *session = stream->session;

	if (session->is_server || stream->incoming.is_wide ||
	    stream->incoming.received < LIMIT_HTTP2_WINDOW_BYTES / 2 ||
	    !quota_has_room(session->quota, QUOTA_WIDE_STREAMS))
		return;
	stream->incoming.is_wide = true;
	session->quota->used[QUOTA_WIDE_STREAMS]++;
	nghttp2_session_set_local_window_size(session->library, 0, stream->id,
					      LIMIT_HTTP2_WIDE_WINDOW_BYTES);
}

static bool deliver_body(struct http2_stream *stream)
{
	struct http2_incoming *incoming = &stream->incoming;
	struct buffer *in = &stream->channel->in;
	size_t length = incoming->body.length - incoming->taken;

	/* The last byte would complete a message whose stream may yet be reset. */
	if (length && !incoming->is_chunked && !incoming->ended &&
	    incoming->received == incoming->length)
		length--;
	length = MIN(length, HTTP2_PIECE_BYTES);
	if (!length)
		return false;
	if (incoming->is_chunked)
		buffer_printf(in, "%zx\r\n", length);
	buffer_add(in, incoming->body.data + incoming->taken, length);
	if (incoming->is_chunked)
		buffer_add_text(in, "\r\n");
	incoming->taken += length;
	/* Not each time, or a wide window's bytes would be moved over and over. */
	if (incoming->taken >= incoming->body.length / 2) {
		buffer_drop_front(&incoming->body, incoming->taken);
		incoming->taken = 0;
	}
	if (!stream->is_closed) {
		nghttp2_session_consume_stream(stream->session->library, stream->id, length);
		widen(stream);
	}
	return true;
}

bool incoming_deliver(struct http2_stream *stream)
{
	struct http2_incoming *incoming = &stream->incoming;
	struct channel *channel = stream->channel;

	if (incoming->is_delivered || channel->in.length)
		return false;
	if (incoming->heads.length) {
		SWAP(channel->in, incoming->heads);
		return true;
	}
	if (deliver_body(stream))
		return true;
	if (!incoming->ended && !stream->is_closed)
		return false;
	if (!incoming->ended || !incoming->has_head) {
		channel->ended = channel->cut = true;
		channel->reset_code = stream->reset_code;
	} else if (incoming->is_chunked) {
		buffer_printf(&channel->in, "0\r\n%s\r\n", buffer_text(&incoming->trailers));
	}
	incoming->is_delivered = true;
	return true;
}
