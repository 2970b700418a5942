#include "metrics/daemon_link.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/deadline.h"
#include "base/text.h"
#include "metrics/counters.h"
#include "process/message.h"

#define READ_BYTES (1 << 16)
#define PATIENCE_MS 8000
/* Lines that have not come after this are no longer in the log. */
#define SILENCE_MS 3000

static void take_line(struct daemon_link *link, const char *line, size_t length)
{
	json_auto_t *value = json_loadb(line, length, 0, NULL);

	if (link->counters) {
		counters_add(link->counters, value);
		return;
	}
	link->counters = json_incref(json_object_get(value, "counters")) ?: json_object();
	json_object_set(link->counters, "seq", json_object_get(value, "after"));
}

void daemon_link_take_lines(struct daemon_link *link)
{
	struct buffer *text = &link->unfinished_line;
	char chunk[READ_BYTES];
	const ssize_t got = recv(LINES_FD, chunk, sizeof(chunk), MSG_DONTWAIT);

	if (got <= 0) {
		link->has_ended |= got == 0 || errno != EAGAIN;
		return;
	}
	buffer_add(text, chunk, (size_t)got);
	const char *line = text->data, *end = text->data + text->length;
	for (const char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
	     line = newline + 1)
		take_line(link, line, (size_t)(newline - line));
	buffer_drop_front(text, (size_t)(line - text->data));
}

static bool tell(json_t *json)
{
	AUTO_MESSAGE struct message message = { .json = json };

	return message_send(HELPER_SOCKET_FD, &message, 0) == 0;
}

void daemon_link_take_message(struct daemon_link *link)
{
	AUTO_MESSAGE struct message message = { 0 };
	const int result = message_receive(HELPER_SOCKET_FD, false, &message);

	if (result < 0) {
		link->has_ended |= result != -EAGAIN;
	} else if (text_equal(json_get_text(message.json, "op"), "ping")) {
		tell(json_pack("{s:s}", "op", "pong"));
	} else {
		SWAP(link->state, message.json);
		link->has_asked = false;
	}
}

/* False if nothing came in time. */
static bool take_next(struct daemon_link *link, int64_t deadline)
{
	struct pollfd fds[] = { { .fd = HELPER_SOCKET_FD, .events = POLLIN },
				{ .fd = LINES_FD, .events = POLLIN } };
	const int left = deadline_left(deadline);

	if (link->has_ended || !left || poll(fds, COUNT_OF(fds), left) <= 0)
		return false;
	daemon_link_take_message(link);
	daemon_link_take_lines(link);
	return true;
}

static bool is_behind(const struct daemon_link *link)
{
	return json_get_integer(link->counters, "seq") < json_get_integer(link->state, "seq");
}

bool daemon_link_refresh(struct daemon_link *link)
{
	const int64_t deadline = deadline_in(PATIENCE_MS);

	/* A daemon that has not answered the last question is not waited for twice. */
	if (link->has_asked || !tell(json_pack("{s:s}", "op", "state")))
		return false;
	link->has_asked = true;
	while (link->has_asked || !link->counters)
		if (!take_next(link, deadline))
			return false;
	while (is_behind(link) &&
	       take_next(link, deadline_earlier(deadline, deadline_in(SILENCE_MS))))
		continue;
	if (link->has_ended || (is_behind(link) && !deadline_left(deadline)))
		return false;
	/* So that no counter falls below what was served, even if this process is replaced. */
	tell(json_pack("{s:O}", "counters", link->counters));
	return true;
}

void daemon_link_done(struct daemon_link *link)
{
	json_decref(link->counters);
	json_decref(link->state);
	buffer_done(&link->unfinished_line);
}
