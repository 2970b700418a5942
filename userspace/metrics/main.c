/* cgfence-metrics: counts events and speaks HTTP to Prometheus, so that cgfenced does not have to.
 */
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <sys/resource.h>

#include "base/deadline.h"
#include "base/text.h"
#include "metrics/daemon_link.h"
#include "metrics/exposition.h"
#include "process/helper_main.h"

#define HEAD_BYTES_MAX 8192
#define CLIENT_PATIENCE_SECONDS 10
#define MOST_DESCRIPTORS 256
#define ACCEPT_PAUSE_US 100000
/* However often it is scraped, the daemon is asked no more often than this. */
#define FRESH_MS 200

static struct event_base *base;
static struct buffer text;
static int64_t text_expires;
static struct daemon_link daemon_link;

static bool refresh_text(void)
{
	if (deadline_left(text_expires))
		return true;
	if (!daemon_link_refresh(&daemon_link))
		return false;
	buffer_done(&text);
	exposition_write(daemon_link.state, daemon_link.counters, &text);
	text_expires = deadline_in(FRESH_MS);
	return true;
}

static void on_request(struct evhttp_request *request, UNUSED void *unused)
{
	if (!text_equal(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)), "/metrics")) {
		evhttp_send_error(request, HTTP_NOTFOUND, "The metrics are at /metrics");
		return;
	}
	if (!refresh_text()) {
		evhttp_send_error(request, HTTP_SERVUNAVAIL, "cgfenced does not answer");
		return;
	}
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
			  "text/plain; version=0.0.4; charset=utf-8");
	if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
		evbuffer_add(evhttp_request_get_output_buffer(request), text.data, text.length);
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void on_daemon(evutil_socket_t fd, UNUSED short what, UNUSED void *unused)
{
	if (fd == LINES_FD)
		daemon_link_take_lines(&daemon_link);
	else
		daemon_link_take_message(&daemon_link);
	if (daemon_link.has_ended)
		event_base_loopbreak(base);
}

static struct event *watch_daemon(int fd)
{
	struct event *event = event_new(base, fd, EV_READ | EV_PERSIST, on_daemon, NULL);

	event_add(event, NULL);
	return event;
}

static void on_pause_over(UNUSED evutil_socket_t fd, UNUSED short what, void *listener)
{
	evconnlistener_enable(listener);
}

static void on_too_many(struct evconnlistener *listener, UNUSED void *unused)
{
	evconnlistener_disable(listener);
	event_base_once(base, -1, EV_TIMEOUT, on_pause_over, listener,
			&(struct timeval){ .tv_usec = ACCEPT_PAUSE_US });
}

int main(UNUSED int count, char **arguments)
{
	helper_enter(HELPER_METRICS, arguments);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ MOST_DESCRIPTORS, MOST_DESCRIPTORS });
	base = event_base_new();
	struct evhttp *http = base ? evhttp_new(base) : NULL;
	struct evhttp_bound_socket *bound =
		http ? evhttp_accept_socket_with_handle(http, HELPER_FIRST_FD) : NULL;
	if (!bound)
		return EXIT_FAILURE;
	evconnlistener_set_error_cb(evhttp_bound_socket_get_listener(bound), on_too_many);
	evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(http, HEAD_BYTES_MAX);
	evhttp_set_max_body_size(http, 0);
	evhttp_set_timeout(http, CLIENT_PATIENCE_SECONDS);
	evhttp_set_gencb(http, on_request, NULL);
	struct event *messages = watch_daemon(HELPER_SOCKET_FD), *lines = watch_daemon(LINES_FD);
	const int result = event_base_dispatch(base);
	event_free(messages);
	event_free(lines);
	daemon_link_done(&daemon_link);
	evhttp_free(http);
	event_base_free(base);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
