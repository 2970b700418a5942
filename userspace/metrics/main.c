/* cgfence-metrics: speaks HTTP to Prometheus, so that cgfenced does not have to. */
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/file.h"
#include "base/text.h"
#include "process/helper_main.h"

#define HEAD_BYTES_MAX 8192
#define TEXT_BYTES_MAX (4 << 20)
#define CLIENT_PATIENCE_SECONDS 10
#define DAEMON_PATIENCE_MS 8000
#define MOST_DESCRIPTORS 256
#define ACCEPT_PAUSE_US 100000
/* However often it is scraped, the daemon is asked no more often than this. */
#define FRESH_MS 200

static struct event_base *base;
static struct buffer text;
static int64_t text_expires;
static bool has_asked;
/* Given up for each answer, so that a crowd of clients cannot leave no room for it. */
static int spare_fd = -1;

static int take_answer(void)
{
	AUTO_MESSAGE struct message answer = { 0 };
	const int result = message_receive(HELPER_LINE_FD, true, &answer);

	has_asked = false;
	buffer_done(&text);
	if (result < 0 || answer.fd_count != 1 || lseek(answer.fds[0], 0, SEEK_SET) < 0 ||
	    fd_read_all(answer.fds[0], TEXT_BYTES_MAX, &text) < 0) {
		event_base_loopbreak(base);
		return -1;
	}
	text_expires = deadline_in(FRESH_MS);
	return 0;
}

static int take_answer_with_room(void)
{
	close_fd(&spare_fd);
	const int result = take_answer();
	spare_fd = dup(HELPER_LINE_FD);
	return result;
}

static bool refresh_text(void)
{
	AUTO_MESSAGE struct message question = { .json = json_object() };
	struct pollfd line = { .fd = HELPER_LINE_FD, .events = POLLIN };

	if (deadline_left(text_expires))
		return true;
	/* A daemon that has not answered the last question is not waited for twice. */
	if (has_asked)
		return false;
	has_asked = message_send(HELPER_LINE_FD, &question, 0) == 0;
	return poll(&line, 1, DAEMON_PATIENCE_MS) > 0 && take_answer_with_room() == 0;
}

static void on_request(struct evhttp_request *request, void *unused)
{
	(void)unused;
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

/* A late answer, or the daemon's end. */
static void on_line(evutil_socket_t fd, short what, void *unused)
{
	(void)what, (void)unused;
	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0)
		take_answer_with_room();
}

static void on_pause_over(evutil_socket_t fd, short what, void *listener)
{
	(void)fd, (void)what;
	evconnlistener_enable(listener);
}

static void on_too_many(struct evconnlistener *listener, void *unused)
{
	(void)unused;
	evconnlistener_disable(listener);
	event_base_once(base, -1, EV_TIMEOUT, on_pause_over, listener,
			&(struct timeval){ .tv_usec = ACCEPT_PAUSE_US });
}

int main(void)
{
	if (!helper_settle_in(METRICS_PROGRAM))
		return 2;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ MOST_DESCRIPTORS, MOST_DESCRIPTORS });
	spare_fd = dup(HELPER_LINE_FD);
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
	struct event *line = event_new(base, HELPER_LINE_FD, EV_READ | EV_PERSIST, on_line, NULL);
	event_add(line, NULL);
	const int result = event_base_dispatch(base);
	event_free(line);
	evhttp_free(http);
	event_base_free(base);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
