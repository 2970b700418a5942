#include "run/feed.h"

#include <errno.h>
#include <poll.h>

#include "util/deadline.h"
#include "util/text.h"

#define CONNECT_MS 100
#define RECONNECT_MS 500
/* A flood must not keep the supervisor from its signals. */
#define LINES_AT_ONCE 256
#define DRAIN_SILENCE_MS 3000
#define DRAIN_MS 10000
#define DRAIN_CONNECTIONS 3

static void subscribe(struct feed *feed)
{
	json_auto_t *request = client_request("events");
	struct error ignored;

	if (feed->sandbox_id)
		json_object_set_new(request, "sandbox", json_string(feed->sandbox_id));
	json_object_set_new(request, "after", json_integer(feed->after));
	json_object_set_new(request, "follow", json_true());
	client_send(&feed->client, feed->socket_path, request, -1, CONNECT_MS, &ignored);
}

static void take_line(struct feed *feed, const char *line)
{
	json_auto_t *event = json_loads(line, 0, NULL);
	const char *type = json_get_text(event, "type");

	/* The reply comes first, and has a `seq` but no `type`. */
	if (!type)
		return;
	feed->after = json_get_integer(event, "seq");
	feed->ended |= feed->sandbox_id && text_equal(type, "stop") &&
		       text_equal(json_get_text(event, "sandbox_id"), feed->sandbox_id);
	if (feed->take)
		feed->take(event, feed->context);
}

void feed_read(struct feed *feed)
{
	if (feed->client.fd < 0 && deadline_left(feed->due) != 0)
		return;
	if (feed->client.fd < 0)
		subscribe(feed);

	int result = feed->client.fd < 0 ? -ENOTCONN : 0;
	for (int i = 0; i < LINES_AT_ONCE && result == 0 && !feed->ended; i++) {
		const char *line = NULL;

		result = client_read_line(&feed->client, 0, &line);
		if (result == 0)
			take_line(feed, line);
	}
	if (feed->ended || (result < 0 && result != -ETIMEDOUT))
		client_done(&feed->client);
	feed->due = feed->ended || result == -ETIMEDOUT ? DEADLINE_NEVER
							: deadline_in(result ? RECONNECT_MS : 0);
}

bool feed_drain(struct feed *feed)
{
	const int64_t deadline = deadline_in(DRAIN_MS);

	for (int connections = 0; !feed->ended && deadline_left(deadline) > 0;) {
		struct pollfd watch = { .fd = feed->client.fd, .events = POLLIN };

		if (watch.fd < 0 && connections++ == DRAIN_CONNECTIONS)
			break;
		if (watch.fd < 0)
			feed->due = 0;
		else if (feed->due == DEADLINE_NEVER && poll(&watch, 1, DRAIN_SILENCE_MS) == 0)
			break;
		feed_read(feed);
	}
	client_done(&feed->client);
	return feed->ended;
}
