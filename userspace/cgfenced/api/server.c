#include "cgfenced/api/server.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/paths.h"
#include "cgfenced/api/connection.h"
#include "cgfenced/systemd/userdb.h"

#define ACCEPTS_PER_TURN 32

static int on_caller(sd_event_source *source, int listener, uint32_t events, void *daemon)
{
	(void)source, (void)events;
	for (int fd, count = 0;
	     count < ACCEPTS_PER_TURN &&
	     (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;
	     count++)
		connection_open(daemon, fd);
	return 0;
}

/* The tag comes first, so that the socket is never open to a sandbox untagged. */
static int listen_at(struct daemon *daemon, const char *path, uint32_t tag, struct error *error)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	sd_event_source *source = NULL;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	unlink(path);
	if (fd < 0 || kernel_tag_socket(&daemon->kernel, fd, tag) < 0 ||
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    chmod(path, 0666) < 0 || listen(fd, SOMAXCONN) < 0)
		return fail_errno(error, "cannot listen on %s", path);
	const int result = watch_fd(daemon, &source, TAKE_FD(fd), EPOLLIN, on_caller, daemon);
	if (result < 0)
		return fail(error, result, "cannot watch %s: %s", path, strerror(-result));
	sd_event_source_set_floating(source, true);
	sd_event_source_unref(source);
	return 0;
}

int server_start(struct daemon *daemon, struct error *error)
{
	const int result =
		sd_event_add_defer(daemon->loop, &daemon->next_turn, connections_take_turn, daemon);

	if (result < 0)
		return fail(error, result, "cannot set up the event loop: %s", strerror(-result));
	userdb_start(daemon);
	return listen_at(daemon, INSIDE_SOCKET, SOCKET_TAG_INSIDE, error)
		       ?: listen_at(daemon, CONTROL_SOCKET, SOCKET_TAG_CONTROL, error);
}

void server_stop(struct daemon *daemon)
{
	userdb_stop(daemon);
	unlink(CONTROL_SOCKET);
	unlink(INSIDE_SOCKET);
	while (!TAILQ_EMPTY(&daemon->connections))
		connection_close(TAILQ_FIRST(&daemon->connections));
}
