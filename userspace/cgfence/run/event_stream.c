#include "cgfence/run/event_stream.h"

#include <errno.h>
#include <poll.h>

#include "base/deadline.h"
#include "base/text.h"

#define CONNECT_MS 100
#define RECONNECT_MS 500
/* A flood must not keep the supervisor from its signals. */
#define LINES_AT_ONCE 256
#define DRAIN_SILENCE_MS 3000
#define DRAIN_MS 10000
#define DRAIN_CONNECTIONS 3

static void subscribe(struct event_stream *stream)
{
	json_auto_t *request = client_request("events");
	struct error ignored;

	if (stream->sandbox_id)
		json_object_set_new(request, "sandbox", json_string(stream->sandbox_id));
	json_object_set_new(request, "after", json_integer(stream->after));
	json_object_set_new(request, "follow", json_true());
	client_send(&stream->client, stream->socket_path, request, -1, CONNECT_MS, &ignored);
}

static void take_line(struct event_stream *stream, const char *line)
{
	json_auto_t *event = json_loads(line, 0, NULL);
	const char *type = json_get_text(event, "type");

	/* The reply comes first, and has a `seq` but no `type`. */
	if (!type)
		return;
	stream->after = json_get_integer(event, "seq");
	stream->ended |= stream->sandbox_id && text_equal(type, "stop") &&
			 text_equal(json_get_text(event, "sandbox_id"), stream->sandbox_id);
	if (stream->take)
		stream->take(event, stream->context);
}

void event_stream_read(struct event_stream *stream)
{
	if (stream->client.fd < 0 && deadline_left(stream->due) != 0)
		return;
	if (stream->client.fd < 0)
		subscribe(stream);

	int result = stream->client.fd < 0 ? -ENOTCONN : 0;
	for (int i = 0; i < LINES_AT_ONCE && result == 0 && !stream->ended; i++) {
		const char *line = NULL;

		result = client_read_line(&stream->client, 0, &line);
		if (result == 0)
			take_line(stream, line);
	}
	if (stream->ended || (result < 0 && result != -ETIMEDOUT))
		client_done(&stream->client);
	stream->due = stream->ended || result == -ETIMEDOUT
			      ? DEADLINE_NEVER
			      : deadline_in(result ? RECONNECT_MS : 0);
}

bool event_stream_drain(struct event_stream *stream)
{
	const int64_t deadline = deadline_in(DRAIN_MS);

	for (int connections = 0; !stream->ended && deadline_left(deadline) > 0;) {
		struct pollfd watch = { .fd = stream->client.fd, .events = POLLIN };

		if (watch.fd < 0 && connections++ == DRAIN_CONNECTIONS)
			break;
		if (watch.fd < 0)
			stream->due = 0;
		else if (stream->due == DEADLINE_NEVER && poll(&watch, 1, DRAIN_SILENCE_MS) == 0)
			break;
		event_stream_read(stream);
	}
	client_done(&stream->client);
	return stream->ended;
}
