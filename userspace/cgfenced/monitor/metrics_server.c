/* Keeps cgfence-metrics running while metrics are on, and hands it the text of each scrape. */
#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/deadline.h"
#include "base/file.h"
#include "cgfenced/monitor/parts.h"
#include "rules/destination.h"

#define BACKLOG 64
#define SETTLED_MS 10000
#define FAREWELL_MS 200

static void start_server(struct monitor *monitor);

static int on_retry(sd_event_source *source, uint64_t now, void *monitor)
{
	(void)source, (void)now;
	start_server(monitor);
	return 0;
}

static void note_failure(struct monitor *monitor, const char *problem)
{
	struct metrics_server *server = &monitor->server;
	AUTO_FREE char *place = endpoint_format(server->address, server->port);

	if (++server->failures_in_a_row == 1)
		monitor_say(monitor, false, NULL, "Cannot serve metrics on %s: %s. Trying again.",
			    place, problem);
	monitor_call_in(monitor, &server->retry, pause_after_failures(server->failures_in_a_row),
			on_retry, monitor);
}

static int answer_scrape(struct monitor *monitor)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_MESSAGE struct message answer = { json_object(),
					       { memfd_create("metrics", MFD_CLOEXEC) },
					       1 };

	exposition_write(monitor, &text);
	return fd_write_all(answer.fds[0], text.data, text.length)
		       ?: message_send(monitor->server.helper.line, &answer, MSG_DONTWAIT);
}

static int on_line(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct monitor *monitor = context;
	AUTO_MESSAGE struct message question = { 0 };
	const int result = message_receive(fd, false, &question);

	(void)source, (void)events;
	if (result == -EAGAIN || (result == 0 && answer_scrape(monitor) == 0))
		return 0;
	AUTO_FREE char *problem =
		helper_describe_end(METRICS_PROGRAM, helper_stop(&monitor->server.helper));
	if (deadline_left(monitor->server.settled) == 0)
		monitor->server.failures_in_a_row = 0;
	note_failure(monitor, problem);
	return 0;
}

static int open_listener(const struct metrics_server *server)
{
	const bool is_ipv4 = address_is_ipv4(server->address);
	struct sockaddr_in four = { .sin_family = AF_INET, .sin_port = htons(server->port) };
	struct sockaddr_in6 six = { .sin6_family = AF_INET6, .sin6_port = htons(server->port) };
	AUTO_CLOSE int fd =
		socket(is_ipv4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	memcpy(&four.sin_addr, server->address + 12, sizeof(four.sin_addr));
	memcpy(&six.sin6_addr, server->address, sizeof(six.sin6_addr));
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    (is_ipv4 ? bind(fd, &four, sizeof(four)) : bind(fd, &six, sizeof(six))) < 0 ||
	    listen(fd, BACKLOG) < 0)
		return -errno;
	return TAKE_FD(fd);
}

/* A port that somebody else holds must not keep the daemon from starting. */
static void start_server(struct monitor *monitor)
{
	struct metrics_server *server = &monitor->server;
	AUTO_CLOSE int listener = open_listener(server);
	const struct helper_plan plan = { METRICS_PROGRAM, monitor->metrics_program,
					  .fds = { listener },
					  .drops_root = monitor->host.drops_root };

	if (listener < 0) {
		note_failure(monitor, strerror(-listener));
		return;
	}
	const int result =
		helper_start(&server->helper, &plan)
			?: helper_watch(&server->helper, monitor->host.loop, on_line, monitor);
	server->settled = deadline_in(SETTLED_MS);
	if (result == 0)
		return;
	AUTO_FREE char *problem = xasprintf(
		"cannot start PREFIX/libexec/cgfence/" METRICS_PROGRAM ": %s", strerror(-result));
	helper_stop(&server->helper);
	note_failure(monitor, problem);
}

void metrics_server_configure(struct monitor *monitor, const struct monitor_settings *settings)
{
	struct metrics_server *server = &monitor->server;

	if (server->helper.pid && server->port == settings->metrics_port &&
	    memcmp(server->address, settings->metrics_address, sizeof(server->address)) == 0)
		return;
	metrics_server_stop(monitor);
	memcpy(server->address, settings->metrics_address, sizeof(server->address));
	server->port = settings->metrics_port;
	if (server->port)
		start_server(monitor);
}

void metrics_server_stop(struct monitor *monitor)
{
	struct metrics_server *server = &monitor->server;

	if (server->helper.pid && shutdown(server->helper.line, SHUT_WR) == 0)
		helper_await(&server->helper, deadline_in(FAREWELL_MS));
	helper_stop(&server->helper);
	sd_event_source_disable_unref(server->retry);
	*server = (struct metrics_server){ 0 };
}
