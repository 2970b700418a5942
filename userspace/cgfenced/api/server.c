#include "cgfenced/api/server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/paths.h"
#include "cgfenced/api/handlers.h"
#include "cgfenced/core/health.h"

#define ACCEPTS_PER_TURN 32
#define PAUSE_US 100000

static void set_listening(struct server *server, int state)
{
	for (size_t i = 0; i < COUNT_OF(server->listeners); i++)
		if (server->listeners[i])
			sd_event_source_set_enabled(server->listeners[i], state);
}

static int on_pause_over(UNUSED sd_event_source *source, UNUSED uint64_t now, void *server)
{
	set_listening(server, SD_EVENT_ON);
	return 0;
}

/* A caller that stayed in the queue would keep the socket ready, and the loop spinning. */
static void shed_caller(struct daemon *daemon, int listener)
{
	struct server *server = daemon->server;

	close_fd(&server->spare_fd);
	const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	const bool is_stuck = fd < 0 && errno != EAGAIN;
	if (fd >= 0)
		connection_turn_away(fd, "cgfenced is at its limit of open descriptors. Try again, "
					 "or raise LimitNOFILE");
	server->spare_fd = open("/", O_PATH | O_CLOEXEC);
	if (fd >= 0 || is_stuck)
		problem_set(
			daemon, NULL, "descriptors",
			"cgfenced is at its limit of open descriptors, and turns callers away.");
	if (is_stuck) {
		set_listening(server, SD_EVENT_OFF);
		timer_set(&server->pause, PAUSE_US, on_pause_over, server);
	}
}

static int on_caller(UNUSED sd_event_source *source, int listener, UNUSED uint32_t events,
		     void *daemon)
{
	for (int count = 0; count < ACCEPTS_PER_TURN; count++) {
		const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (fd < 0 && errno != EAGAIN && !count)
			shed_caller(daemon, listener);
		if (fd < 0)
			break;
		if (problem_clear(daemon, NULL, "descriptors"))
			publish_health(daemon, NULL, true, "cgfenced takes callers again.");
		connection_open(daemon, fd);
	}
	return 0;
}

static int on_turn(sd_event_source *source, void *context)
{
	struct daemon *daemon = context;
	const struct user_quota *quota = daemon->is_stopping ? NULL : user_quota_next(daemon);

	if (!quota)
		return 0;
	struct connection *connection = TAILQ_FIRST(&quota->waiting);
	connection_wait_for_turn(connection, false);
	if (connection->phase == PHASE_ANSWERING)
		requests_answer(connection);
	else
		events_replay(connection);
	connection_advance(connection);
	return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

void server_advance(struct daemon *daemon)
{
	struct connection *connection;

	TAILQ_FOREACH(connection, &daemon->server->connections, link) {
		if (connection->phase != PHASE_DEFERRED || connection->call->job ||
		    connection->call->change)
			continue;
		connection->phase = PHASE_ANSWERING;
		connection_wait_for_turn(connection, true);
	}
}

/* The tag comes first, so that the socket is never open to a sandbox untagged. */
static int listen_at(struct daemon *daemon, const char *path, uint32_t tag, sd_event_source **ret,
		     struct error *error)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	unlink(path);
	if (fd < 0 || kernel_tag_socket(&daemon->kernel, fd, tag) < 0 ||
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    chmod(path, 0666) < 0 || listen(fd, SOMAXCONN) < 0)
		return fail_errno(error, "cannot listen on %s", path);
	const int result = watch_fd(ret, TAKE_FD(fd), EPOLLIN, on_caller, daemon);
	return result < 0 ? fail(error, result, "cannot watch %s: %s", path, strerror(-result)) : 0;
}

int server_start(struct daemon *daemon, struct error *error)
{
	struct server *server = daemon->server = xcalloc(1, sizeof(*server));

	*server = (struct server){ .spare_fd = open("/", O_PATH | O_CLOEXEC),
				   .on_close = requests_drop };
	TAILQ_INIT(&server->connections);
	daemon->subscriber = events_pass_on;
	if (sd_event_add_defer(main_loop(), &server->next_turn, on_turn, daemon) < 0)
		abort();
	return listen_at(daemon, INSIDE_SOCKET, SOCKET_TAG_INSIDE, &server->listeners[0], error)
		       ?: listen_at(daemon, CONTROL_SOCKET, SOCKET_TAG_CONTROL,
				    &server->listeners[1], error);
}

void server_stop(struct daemon *daemon)
{
	unlink(CONTROL_SOCKET);
	unlink(INSIDE_SOCKET);
	for (size_t i = 0; i < COUNT_OF(daemon->server->listeners); i++)
		sd_event_source_disable_unref(TAKE(daemon->server->listeners[i]));
}
