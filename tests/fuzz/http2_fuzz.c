/*
 * The input is a client's frames, and then a server's. Whatever they hold, a stream comes to one
 * HTTP/1.1 message with nothing behind it, and a session gives back all that it took.
 */
#include <errno.h>
#include <sys/param.h>

#include "fuzz.h"
#include "gateway/http/grpc.h"
#include "gateway/http2/session.h"

#define EXCHANGES 8
#define EMPTY_SETTINGS "\0\0\0\4\0\0\0\0\0"
#define CHUNKED_END "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nSum: 7\r\n\r\n"

struct exchange {
	struct channel channel;
	struct http_message message;
};

static void begin(struct exchange *exchange, struct http2_stream *stream, const char *text)
{
	http2_stream_attach(stream, &exchange->channel);
	http_message_init(&exchange->message,
			  stream->session->is_server ? HTTP_REQUEST : HTTP_RESPONSE);
	exchange->message.keeps_trailers = true;
	buffer_add_text(&exchange->channel.out, text);
}

static void read_on(struct exchange *exchange)
{
	struct http_message *message = &exchange->message;
	struct buffer *in = &exchange->channel.in;

	if (!in->length)
		return;
	const int result = message->has_head ? http_message_read_body(message, in)
					     : http_message_read_head(message, in);

	require(result != -EAGAIN);
	if (result < 0) {
		channel_close(&exchange->channel);
	} else if (message->parser.type == HTTP_RESPONSE && message->parser.status_code < 200) {
		http_message_done(message);
		http_message_init(message, HTTP_RESPONSE);
	} else if (message->complete && message->bodiless) {
		channel_close(&exchange->channel);
	} else {
		require(!message->complete || !in->length);
		require(message->parser.type == HTTP_RESPONSE || !message->trailers.count);
	}
}

static void converse(bool is_server, const uint8_t *data, size_t size, size_t step)
{
	static struct gateway gateway;
	struct quota quota = { .gateway = &gateway };
	struct exchange exchanges[EXCHANGES] = { 0 };
	struct channel wire = { 0 };
	struct http2_session session;
	size_t count = 0, at = 0;

	require(http2_session_init(&session, is_server, &quota) == 0);
	buffer_add_text(&wire.in, is_server ? NGHTTP2_CLIENT_MAGIC : "");
	buffer_add(&wire.in, EMPTY_SETTINGS, sizeof(EMPTY_SETTINGS) - 1);
	while (!is_server && count < 3)
		begin(&exchanges[count++], http2_stream_new(&session),
		      "POST / HTTP/1.1\r\nHost: a.example\r\n" CHUNKED_END);
	for (bool moved = true; moved || at < size;) {
		if (!moved) {
			buffer_add(&wire.in, data + at, MIN(step, size - at));
			at += step;
		}
		moved = http2_session_run(&session, &wire);
		buffer_done(&wire.out);
		for (struct http2_stream *stream;
		     is_server && (stream = http2_session_next_request(&session)); moved = true)
			if (count < EXCHANGES)
				begin(&exchanges[count++], stream,
				      "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\n" CHUNKED_END);
			else if (session.is_over)
				break;
			else
				http2_stream_reset(stream, NGHTTP2_REFUSED_STREAM);
		for (size_t i = 0; i < count; i++) {
			moved |= exchanges[i].channel.in.length > 0;
			read_on(&exchanges[i]);
		}
	}
	http2_session_done(&session);
	require(!session.stream_count && !quota.used[QUOTA_WIDE_STREAMS]);
	for (size_t i = 0; i < count; i++) {
		require(!channel_is_open(&exchanges[i].channel));
		http_message_done(&exchanges[i].message);
	}
	buffer_done(&wire.in);
}

static void follow_messages(const char *data, size_t size)
{
	struct grpc_body whole = { 0 }, pieces = { 0 };
	bool at_an_end = true;

	for (size_t at = 0; at < size; at++)
		at_an_end = grpc_follow(&pieces, data + at, 1);
	require(grpc_follow(&whole, data, size) == at_an_end);
	require(whole.left == pieces.left && whole.has_compressed == pieces.has_compressed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t step = size % 2 ? size : size % 23 + 1;

	converse(true, data, size, step);
	converse(false, data, size, step);
	follow_messages((const char *)data, size);
	return 0;
}
