/* Keeps cgfence-metrics running while metrics are on. It counts the log's lines by itself. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/deadline.h"
#include "cgfenced/monitor/parts.h"
#include "ip/address.h"

#define BACKLOG 64
#define SETTLED_MS 10000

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
	timer_set(&server->retry, pause_after_failures(server->failures_in_a_row), on_retry,
		  monitor);
}

static json_t *describe_state(const struct monitor *monitor)
{
	const struct vital_signs signs = monitor->host.examine(monitor->host.context);
	json_t *sinks = json_array();

	FOR_EACH(sink, &monitor->sinks)
		json_array_append_new(sinks, sink_describe(*sink));
	return json_pack("{s:I,s:i,s:i,s:i,s:I,s:I,s:I,s:I,s:o}", "seq", monitor->host.log->seq,
			 "enforcing", signs.enforcing, "gateway_up", signs.gateway_up,
			 "log_writable", !monitor->host.log->failure, "policy_serial",
			 (json_int_t)signs.policy_serial, "problems", (json_int_t)signs.problems,
			 "enforce", (json_int_t)signs.enforcing_sandboxes, "audit",
			 (json_int_t)signs.auditing_sandboxes, "sinks", sinks);
}

/* It sends its counters to be kept, or else asks for the state. */
static int take_message(void *context, const struct message *message)
{
	struct monitor *monitor = context;
	json_t *counters = json_object_get(message->json, "counters");

	if (counters) {
		json_decref(monitor->counters);
		monitor->counters = json_incref(counters);
	} else {
		helper_send(&monitor->server.helper,
			    (struct message){ .json = describe_state(monitor) });
	}
	return 0;
}

/* The shutdown frees the port now, though the helper has yet to die. */
static void stop_helper(struct metrics_server *server)
{
	if (server->listener > 0) {
		shutdown(server->listener, SHUT_RDWR);
		close_fd(&server->listener);
	}
	feed_close(&server->feed);
	helper_stop(&server->helper);
}

static void on_ended(void *context, int status, const char *how)
{
	struct monitor *monitor = context;

	(void)status;
	stop_helper(&monitor->server);
	if (deadline_left(monitor->server.settled) == 0)
		monitor->server.failures_in_a_row = 0;
	note_failure(monitor, how);
}

static int open_listener(const struct metrics_server *server)
{
	struct address address;
	struct sockaddr_storage place;

	memcpy(address.bytes, server->address, sizeof(address.bytes));
	const socklen_t length = address_to_socket(&address, server->port, &place);
	AUTO_CLOSE int fd = socket(place.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, (struct sockaddr *)&place, length) < 0 || listen(fd, BACKLOG) < 0)
		return -errno;
	return TAKE_FD(fd);
}

static int start_helper(struct monitor *monitor, struct error *error)
{
	struct metrics_server *server = &monitor->server;
	const json_int_t counted =
		MAX(json_get_integer(monitor->counters, "seq"), monitor->first_counted - 1);

	server->listener = open_listener(server);
	if (server->listener < 0)
		return fail(error, server->listener, "%s", strerror(-server->listener));
	AUTO_CLOSE int lines = feed_open(&server->feed, monitor->host.log, counted);
	if (lines < 0)
		return fail(error, lines, "%s", strerror(-lines));
	json_auto_t *start =
		json_pack("{s:I,s:O*}", "after", counted, "counters", monitor->counters);
	AUTO_FREE char *first_line = json_to_line(start);
	buffer_add_text(&server->feed.outgoing, first_line);
	const struct helper_options options = {
		HELPER_METRICS,        .fds = { server->listener, lines },
		.answers_pings = true, .context = monitor,
		.take = take_message,  .ended = on_ended
	};
	server->settled = deadline_in(SETTLED_MS);
	return helper_start(&server->helper, &options, error);
}

/* A port that somebody else holds must not keep the daemon from starting. */
static void start_server(struct monitor *monitor)
{
	struct error error;

	if (start_helper(monitor, &error) == 0)
		return;
	stop_helper(&monitor->server);
	note_failure(monitor, error.text);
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

	stop_helper(server);
	sd_event_source_disable_unref(server->retry);
	*server = (struct metrics_server){ 0 };
}
