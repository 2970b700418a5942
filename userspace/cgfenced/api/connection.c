#include "cgfenced/api/connection.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "cgfenced/core/process.h"
#include "control/request.h"

#define READ_BYTES (1 << 16)
#define FDS_PER_MESSAGE 253 /* the kernel's limit */
#define REQUEST_TIMEOUT_US (60 * 1000000ULL)

static void do_nothing(UNUSED int signal)
{
}

/*
 * Dropping a message releases the descriptors in it, and a socket with SO_LINGER then waits for as
 * long as its sender chose. A pending signal ends that wait.
 */
static void interrupt_waits(bool on)
{
	static bool has_handler;
	const struct timeval period = { .tv_usec = on ? 2000 : 0 };

	if (!has_handler)
		has_handler = sigaction(SIGALRM,
					&(struct sigaction){ .sa_handler = do_nothing,
							     .sa_flags = SA_RESTART },
					NULL) == 0;
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

static void close_socket(int *fd)
{
	interrupt_waits(true);
	close_fd(fd);
	interrupt_waits(false);
}

static void charge(struct connection *connection, size_t bytes)
{
	connection->quota->buffered_bytes += bytes - connection->charged_bytes;
	connection->charged_bytes = bytes;
}

void connection_wait_for_turn(struct connection *connection, bool waits)
{
	if (waits == connection->waits_for_turn)
		return;
	connection->waits_for_turn = waits;
	if (!waits) {
		TAILQ_REMOVE(&connection->quota->waiting, connection, turn_link);
		return;
	}
	TAILQ_INSERT_TAIL(&connection->quota->waiting, connection, turn_link);
	sd_event_source_set_enabled(connection->daemon->server->next_turn, SD_EVENT_ONESHOT);
}

void connection_close(struct connection *connection)
{
	connection->daemon->server->on_close(connection);
	connection_wait_for_turn(connection, false);
	charge(connection, 0);
	user_quota_leave(connection->quota);
	TAILQ_REMOVE(&connection->daemon->server->connections, connection, link);
	sd_event_source_disable_unref(connection->io);
	sd_event_source_disable_unref(connection->timeout);
	close_socket(&connection->fd);
	close_fd(&connection->received_fd);
	buffer_done(&connection->input);
	buffer_done(&connection->output);
	event_filter_done(&connection->filter);
	replay_done(&connection->replay);
	free(connection);
}

static bool write_some(struct connection *connection, int fd)
{
	struct buffer *output = &connection->output;
	const ssize_t sent =
		output->length ? send_with_fds(connection->fd, output, &fd, fd >= 0, MSG_DONTWAIT)
			       : 0;

	if (sent > 0)
		buffer_drop_front(output, (size_t)sent);
	return sent >= 0 || errno == EAGAIN;
}

void connection_reply(struct connection *connection, json_t *reply, int fd)
{
	AUTO_FREE char *line = json_to_line(reply);

	json_decref(reply);
	buffer_add_text(&connection->output, line);
	write_some(connection, fd);
}

void connection_advance(struct connection *connection)
{
	const bool written = write_some(connection, -1);
	const enum phase phase = connection->phase;
	const bool has_output = connection->output.length > 0;

	charge(connection,
	       connection->input.length + connection->call_bytes + connection->output.length);
	if (!written || (phase == PHASE_CLOSING && !has_output) ||
	    (connection->charged_bytes && user_quota_is_exceeded(connection->quota))) {
		connection_close(connection);
		return;
	}
	sd_event_source_set_io_events(connection->io, (phase == PHASE_READING ? EPOLLIN : 0) |
							      (has_output ? EPOLLOUT : 0));
	connection_wait_for_turn(connection, phase == PHASE_ANSWERING ||
						     (phase == PHASE_REPLAYING && !has_output));
}

static void take_fds(struct connection *connection, struct msghdr *message)
{
	const struct cmsghdr *header = CMSG_FIRSTHDR(message);
	int fds[FDS_PER_MESSAGE];

	if (!header || header->cmsg_type != SCM_RIGHTS || header->cmsg_len < CMSG_LEN(sizeof(int)))
		return;
	const size_t count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
	memcpy(fds, CMSG_DATA(header), count * sizeof(int));
	if (count == 1 && connection->received_fd < 0 &&
	    ((connection->uid == 0 && !connection->inside) || pid_of_pidfd(fds[0]) != 0))
		connection->received_fd = fds[0];
	else
		user_quota_discard_fds(connection->quota, fds, count);
}

static void refuse(struct connection *connection, int code, const char *text)
{
	struct error error;

	connection_reply(connection, control_refusal(fail(&error, code, "%s", text), &error), -1);
	buffer_done(&connection->input);
	connection->phase = PHASE_CLOSING;
}

static void read_some(struct connection *connection)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(FDS_PER_MESSAGE * sizeof(int))];
	} control;
	char bytes[READ_BYTES];
	struct iovec data = { bytes, sizeof(bytes) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	interrupt_waits(true);
	const ssize_t got = recvmsg(connection->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	const bool must_wait = got < 0 && errno == EAGAIN;
	interrupt_waits(false);
	if (got <= 0) {
		connection->phase = must_wait ? PHASE_READING : PHASE_CLOSING;
		return;
	}
	take_fds(connection, &message);
	const char *newline = memchr(bytes, '\n', (size_t)got);
	buffer_add(&connection->input, bytes, (size_t)(newline ? newline - bytes : got));
	if (connection->input.length > LIMIT_MESSAGE_BYTES) {
		refuse(connection, -E2BIG, "the request is too large. Use fewer rules");
	} else if (newline) {
		connection->phase = PHASE_ANSWERING;
		connection->timeout = sd_event_source_disable_unref(connection->timeout);
	}
}

static int on_ready(UNUSED sd_event_source *source, UNUSED int fd, uint32_t events, void *context)
{
	struct connection *connection = context;

	if ((events & (EPOLLHUP | EPOLLERR)) || user_quota_is_exceeded(connection->quota)) {
		connection_close(connection);
		return 0;
	}
	if (connection->phase == PHASE_READING)
		read_some(connection);
	connection_advance(connection);
	return 0;
}

static int on_timeout(UNUSED sd_event_source *source, UNUSED uint64_t now, void *connection)
{
	connection_close(connection);
	return 0;
}

void connection_turn_away(int fd, const char *why)
{
	struct connection refused = { .fd = fd };

	refuse(&refused, -EDQUOT, why);
	buffer_done(&refused.output);
	close_socket(&fd);
}

void connection_open(struct daemon *daemon, int fd)
{
	const uint32_t inside = kernel_socket_tag(&daemon->kernel, fd);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	struct user_quota *quota = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0
					   ? NULL
					   : user_quota_join(daemon, peer.uid, inside);

	if (!quota) {
		connection_turn_away(
			fd, "you have too many connections to cgfenced. Close some and try again");
		return;
	}
	struct connection *connection = xcalloc(1, sizeof(*connection));
	*connection = (struct connection){ .daemon = daemon,
					   .quota = quota,
					   .fd = fd,
					   .uid = peer.uid,
					   .pid = peer.pid,
					   .inside = inside,
					   .received_fd = -1 };
	TAILQ_INSERT_TAIL(&daemon->server->connections, connection, link);
	if (sd_event_add_io(main_loop(), &connection->io, fd, EPOLLIN, on_ready, connection) < 0 ||
	    sd_event_add_time_relative(main_loop(), &connection->timeout, CLOCK_MONOTONIC,
				       REQUEST_TIMEOUT_US, 0, on_timeout, connection) < 0)
		connection_close(connection);
}
