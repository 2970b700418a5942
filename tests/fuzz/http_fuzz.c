/* However a message is cut up, what is written from it reads back as exactly one, and the same. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "fuzz.h"
#include "gateway/http/target.h"

#define AUTO_MESSAGE AUTO(http_message_done)

/* Returns how many bytes the message took, or 0 unless it is whole. */
static size_t read_in_steps(struct http_message *message, const void *data, size_t size,
			    size_t step)
{
	AUTO_BUFFER struct buffer in = { 0 };
	int result = -EAGAIN;

	for (size_t at = 0; at < size; at += step) {
		const size_t length = step < size - at ? step : size - at;

		buffer_add(&in, (const char *)data + at, length);
		if (result == -EAGAIN)
			result = http_message_read_head(message, &in);
		if (result == 0)
			result = http_message_read_body(message, &in);
		if (result < 0 && result != -EAGAIN)
			return 0;
		if (message->complete)
			return at + length - in.length;
	}
	return 0;
}

static void check_target(const struct http_message *request)
{
	AUTO(target_done) struct target target = { 0 };
	AUTO(url_path_done) struct url_path again = { 0 };

	if (target_read(&target, request, false))
		return;
	url_path_read(&again, target.path.normal);
	require(text_equal(again.normal, target.path.normal));
	if (url_path_matches(&target.path, "/a/**"))
		require(path_beneath(target.path.bare, "/a") && !strstr(target.path.bare, "/../"));
}

static void check(llhttp_type_t type, const uint8_t *data, size_t size, size_t step)
{
	AUTO_MESSAGE struct http_message first = { 0 }, second = { 0 };
	AUTO_BUFFER struct buffer out = { 0 }, body = { 0 };

	http_message_init(&first, type);
	http_message_init(&second, type);
	if (!read_in_steps(&first, data, size, step))
		return;
	if (type == HTTP_REQUEST) {
		check_target(&first);
		buffer_printf(&out, "%s %s HTTP/1.1\r\n", first.method, first.line.data);
	} else {
		buffer_printf(&out, "HTTP/1.1 %03u %s\r\n", first.parser.status_code,
			      buffer_text(&first.line));
	}
	buffer_add(&body, first.body.data, first.body.length);
	http_message_write_headers(&first, first.framing, NULL, &out);
	http_message_write_body(&first, body.length, first.framing, &out);
	require(read_in_steps(&second, out.data, out.length, out.length) == out.length);
	require(second.body.length == body.length &&
		!memcmp(buffer_text(&second.body), body.data, body.length));
	require(http_message_count(&first, "Host") == http_message_count(&second, "Host"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check(HTTP_REQUEST, data, size, size % 2 ? size : size % 7 + 1);
	check(HTTP_RESPONSE, data, size, size % 2 ? size : size % 7 + 1);
	return 0;
}
