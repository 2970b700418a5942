#include "cgfenced/monitor/feed.h"

#include <errno.h>
#include <sys/socket.h>

#include "process/helper.h"

/* One stretch of the log at most. Returns whether there may be more to send. */
static bool send_some(struct feed *feed, int fd)
{
	struct buffer *outgoing = &feed->outgoing;
	const bool caught_up =
		!outgoing->length && replay_step(&feed->replay, feed->log, NULL, outgoing);

	if (!outgoing->length)
		return !caught_up;
	const ssize_t sent = send(fd, outgoing->data + feed->sent, outgoing->length - feed->sent,
				  MSG_DONTWAIT | MSG_NOSIGNAL);
	if (sent < 0)
		return errno == EAGAIN;
	feed->sent += (size_t)sent;
	if (feed->sent == outgoing->length) {
		buffer_done(outgoing);
		feed->sent = 0;
	}
	return outgoing->length || feed->replay.after < feed->log->seq;
}

static int on_room(sd_event_source *source, int fd, UNUSED uint32_t events, void *context)
{
	struct feed *feed = context;

	if (send_some(feed, fd))
		return 0;
	if (feed->is_last)
		shutdown(fd, SHUT_WR);
	return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

int feed_open(struct feed *feed, const struct event_log *log, json_int_t after, const json_t *first)
{
	AUTO_FREE char *first_line = json_to_line(first);
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	const int result = watch_fd(&feed->socket, pair[0], EPOLLOUT, on_room, feed);
	if (result < 0) {
		close_fd(&pair[1]);
		return result;
	}
	feed->log = log;
	buffer_add_text(&feed->outgoing, first_line);
	replay_start(&feed->replay, log, after, NULL);
	return pair[1];
}

void feed_wake(struct feed *feed)
{
	if (feed->socket)
		sd_event_source_set_enabled(feed->socket, SD_EVENT_ON);
}

void feed_close(struct feed *feed)
{
	sd_event_source_disable_unref(feed->socket);
	replay_done(&feed->replay);
	buffer_done(&feed->outgoing);
	*feed = (struct feed){ 0 };
}
