#include "gateway/http2/outgoing.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

struct fields {
	nghttp2_nv *items;
	size_t count, capacity;
};

static void fields_done(struct fields *fields)
{
	free(fields->items);
}

/* nghttp2 copies both, and puts the name in lower case. */
static void add_field(struct fields *fields, const char *name, const char *value)
{
	ARRAY_PUSH(fields, (nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name),
					 strlen(value), NGHTTP2_NV_FLAG_NONE });
}

static void add_headers(struct fields *fields, const struct headers *headers)
{
	FOR_EACH(header, headers)
		if (!header_is(header, "Connection") && !header_is(header, "Transfer-Encoding") &&
		    !header_is(header, "Host"))
			add_field(fields, header->name.data, header->value.data);
}

void outgoing_begin(struct http2_stream *stream)
{
	const bool is_response = stream->session->is_server;

	http_message_done(&stream->outgoing);
	http_message_init(&stream->outgoing, is_response ? HTTP_RESPONSE : HTTP_REQUEST);
	stream->outgoing.bodiless = text_equal(stream->incoming.method, "HEAD");
	stream->outgoing.keeps_trailers = true;
}

static ssize_t give_body(nghttp2_session *library, int32_t id, uint8_t *bytes, size_t size,
			 uint32_t *flags, nghttp2_data_source *source, UNUSED void *session)
{
	struct http_message *message = source->ptr;
	const size_t length = MIN(size, message->body.length);
	AUTO(fields_done) struct fields trailers = { 0 };

	memcpy(bytes, buffer_text(&message->body), length);
	buffer_drop_front(&message->body, length);
	if (!message->complete || message->body.length)
		return length ? (ssize_t)length : NGHTTP2_ERR_DEFERRED;
	add_headers(&trailers, &message->trailers);
	if (trailers.count && nghttp2_submit_trailer(library, id, trailers.items, trailers.count))
		return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	*flags |= NGHTTP2_DATA_FLAG_EOF | (trailers.count ? NGHTTP2_DATA_FLAG_NO_END_STREAM : 0);
	return (ssize_t)length;
}

static int submit_request(struct http2_stream *stream, const nghttp2_data_provider *body)
{
	const struct http_message *request = &stream->outgoing;
	AUTO(fields_done) struct fields fields = { 0 };

	add_field(&fields, ":method", request->method);
	add_field(&fields, ":scheme", "https");
	add_field(&fields, ":authority", http_message_header(request, "Host") ?: "");
	add_field(&fields, ":path", buffer_text(&request->line));
	add_headers(&fields, &request->headers);
	const int32_t id = nghttp2_submit_request(stream->session->library, NULL, fields.items,
						  fields.count, body, stream);

	stream->id = MAX(id, 0);
	return MIN(id, 0);
}

static int submit_response(struct http2_stream *stream, const nghttp2_data_provider *body)
{
	nghttp2_session *library = stream->session->library;
	struct http_message *response = &stream->outgoing;
	const unsigned status = response->parser.status_code;
	AUTO_FREE char *digits = xasprintf("%03u", status);
	AUTO(fields_done) struct fields fields = { 0 };

	/* Clients bear with a length on these in HTTP/1.1 only. */
	if (status < HTTP_STATUS_OK || status == HTTP_STATUS_NO_CONTENT)
		http_message_remove(response, "Content-Length");
	add_field(&fields, ":status", digits);
	add_headers(&fields, &response->headers);
	if (status >= HTTP_STATUS_OK)
		return nghttp2_submit_response(library, stream->id, fields.items, fields.count,
					       body);
	const int result = nghttp2_submit_headers(library, 0, stream->id, NULL, fields.items,
						  fields.count, NULL);

	outgoing_begin(stream);
	return result;
}

/* A message without a body must be one frame: gRPC tells an early failure by that. */
static int collect_head(struct http2_stream *stream)
{
	struct http_message *message = &stream->outgoing;
	const nghttp2_data_provider body = { .source.ptr = message, .read_callback = give_body };
	const int result = http_message_read_head(message, &stream->channel->out);

	if (result < 0)
		return result == -EAGAIN ? 0 : result;
	return (stream->session->is_server ? submit_response : submit_request)(
		stream, message->complete ? NULL : &body);
}

static int collect_body(struct http2_stream *stream)
{
	const int result = http_message_read_body(&stream->outgoing, &stream->channel->out);

	nghttp2_session_resume_data(stream->session->library, stream->id);
	return result;
}

bool outgoing_collect(struct http2_stream *stream)
{
	const struct http_message *message = &stream->outgoing;
	const struct channel *channel = stream->channel;
	const size_t waiting = channel->out.length;
	int result = 0;

	if (message->complete || message->body.length >= HTTP2_PIECE_BYTES)
		return false;
	if (waiting)
		result = message->has_head ? collect_body(stream) : collect_head(stream);
	if (result == 0 && channel->out.length != waiting)
		return true;
	/* A reset overtakes data, so it waits for what came before the cut. */
	if (result == 0 && (!channel->ending || message->body.length))
		return false;
	http2_stream_reset(stream, channel->reset_code ?: NGHTTP2_INTERNAL_ERROR);
	return true;
}
