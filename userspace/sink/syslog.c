/* RFC 5424 messages whose text is the record: one a datagram, or each after its length. */
#include <poll.h>
#include <string.h>

#include "base/text.h"
#include "sink/link.h"

#define FACILITY_DAEMON 3
#define FACILITY_AUTH 4
#define FACILITY_AUTHPRIV 10
#define FACILITY_LOCAL0 16
#define HOST_BYTES 255
#define WORD_BYTES 32
/*
 * With its header, within the 8,096 bytes that rsyslog takes by default. It would read the rest of
 * a longer one as a message of its own, which a file's name could then forge.
 */
#define RECORD_BYTES 7900
/* Keeps a backlog from overrunning the server's socket. */
#define DATAGRAM_PAUSE_MS 20

static struct link server = LINK_INIT;

static int facility_of(const json_t *settings)
{
	const char *name = json_get_text(settings, "facility") ?: "";
	const char *local = text_after(name, "local");

	return local                        ? FACILITY_LOCAL0 + (*local - '0')
	       : text_equal(name, "auth")   ? FACILITY_AUTH
	       : text_equal(name, "daemon") ? FACILITY_DAEMON
					    : FACILITY_AUTHPRIV;
}

/* A field of the header is printable ASCII, and ends at a space. */
static void add_word(struct buffer *message, const char *text, size_t most)
{
	text = text && *text ? text : "-";
	for (size_t i = 0; text[i] && i < most; i++)
		buffer_add_byte(message, (char)(text[i] > ' ' && text[i] <= '~' ? text[i] : '_'));
	buffer_add_byte(message, ' ');
}

static void write_message(const json_t *settings, const struct record *record,
			  struct buffer *message)
{
	buffer_printf(message, "<%d>1 ",
		      facility_of(settings) * 8 + (int)event_severity(record->event));
	add_word(message, json_get_text(record->event, "time"), WORD_BYTES);
	add_word(message, json_get_text(record->event, "host"), HOST_BYTES);
	buffer_add_text(message, "cgfence - ");
	add_word(message, json_get_text(record->event, "type"), WORD_BYTES);
	buffer_add_text(message, "- ");
	buffer_add_text(message, record->text);
}

static int reach_server(struct delivery *delivery)
{
	return server.fd < 0 ? link_connect(&server, delivery->settings, &delivery->error)
			     : link_check(&server, &delivery->error);
}

static int send_datagrams(struct delivery *delivery, struct record *records, size_t count)
{
	int result = reach_server(delivery);

	for (size_t i = 0; result == 0 && i < count; i++) {
		AUTO_BUFFER struct buffer message = { 0 };

		write_message(delivery->settings, &records[i], &message);
		result = link_write(&server, &message, &delivery->error);
	}
	poll(NULL, 0, DATAGRAM_PAUSE_MS);
	return result;
}

/* All that UDP can tell is that nobody listens. */
static int confirm_datagrams(struct delivery *delivery)
{
	return link_check(&server, &delivery->error);
}

static int send_frames(struct delivery *delivery, struct record *records, size_t count)
{
	AUTO_BUFFER struct buffer frames = { 0 };

	for (size_t i = 0; i < count; i++) {
		AUTO_BUFFER struct buffer message = { 0 };

		write_message(delivery->settings, &records[i], &message);
		buffer_printf(&frames, "%zu %s", message.length, message.data);
	}
	return reach_server(delivery) ?: link_write(&server, &frames, &delivery->error);
}

static void hang_up(void)
{
	link_close(&server);
}

/* Syslog has no acknowledgement but this: a server closes only what it has read to the end. */
static int confirm_frames(struct delivery *delivery)
{
	const int result = link_finish(&server, &delivery->error);

	hang_up();
	return result;
}

const struct transport syslog_datagram_transport = {
	.batch_events = 16,
	.default_max_size = RECORD_BYTES,
	.largest_max_size = 65000,
	.send = send_datagrams,
	.confirm = confirm_datagrams,
	.close = hang_up,
};

const struct transport syslog_stream_transport = {
	.batch_events = 256,
	.default_max_size = RECORD_BYTES,
	.send = send_frames,
	.confirm = confirm_frames,
	.close = hang_up,
};
