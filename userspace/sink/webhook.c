/* Records as a JSON array, or one a line. */
#include "base/text.h"
#include "sink/http.h"

static void encode_array(const struct record *records, size_t count, struct buffer *into)
{
	buffer_add_byte(into, '[');
	for (size_t i = 0; i < count; i++)
		buffer_printf(into, "%s%s", i ? ",\n" : "", records[i].text);
	buffer_add_text(into, "]\n");
}

static void encode_lines(const struct record *records, size_t count, struct buffer *into)
{
	for (size_t i = 0; i < count; i++)
		buffer_printf(into, "%s\n", records[i].text);
}

static int send_records(struct delivery *delivery, struct record *records, size_t count)
{
	static const struct http_dialect array = { .takes_nothing = true,
						   .format.content_type = "application/json",
						   .encode = encode_array };
	static const struct http_dialect lines = { .takes_nothing = true,
						   .format.content_type = "application/x-ndjson",
						   .encode = encode_lines };
	const bool wants_lines = text_equal(json_get_text(delivery->settings, "body"), "lines");

	return http_deliver(delivery, wants_lines ? &lines : &array, records, count);
}

const struct transport webhook_transport = HTTP_TRANSPORT(send_records);
