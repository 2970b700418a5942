#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "cgfence/run/event_stream.h"
#include "control/client.h"

#include "support/testing.h"

static struct sockaddr_un address = { .sun_family = AF_UNIX };
static char folder[32];
static int listener;
static struct error error;

static int start_listening(void **state)
{
	(void)state;
	snprintf(folder, sizeof(folder), "/tmp/cgfence-test-XXXXXX");
	assert_non_null(mkdtemp(folder));
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", folder);
	listener = socket(AF_UNIX, SOCK_STREAM, 0);
	return bind(listener, (struct sockaddr *)&address, sizeof(address)) ?: listen(listener, 4);
}

static int stop_listening(void **state)
{
	(void)state;
	close_fd(&listener);
	unlink(address.sun_path);
	return rmdir(folder);
}

static int send_status(struct client *client, int fd)
{
	json_auto_t *request = client_request("status");

	return client_send(client, address.sun_path, request, fd, 1000, &error);
}

static void answer(int peer, const char *text)
{
	assert_int_equal(fd_write_all(peer, text, strlen(text)), 0);
}

static int outcome_of(const char *text)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *reply = NULL;

	assert_int_equal(send_status(&client, -1), 0);
	const int peer = accept(listener, NULL, NULL);
	answer(peer, text);
	close(peer);
	return client_read_reply(&client, 1000, &reply, &error);
}

static void test_replies(void **state)
{
	(void)state;
	assert_int_equal(outcome_of("{\"ok\":true}\n"), 0);
	assert_true(client_was_refused(
		outcome_of("{\"ok\":false,\"code\":\"missing\",\"error\":\"no \\\\xff\"}\n")));
	assert_string_equal(error.text, "no \xff");
	assert_int_equal(outcome_of("{\"ok\":false,\"code\":\"failed\",\"error\":\"x\"}\n"), -EIO);
	assert_false(client_was_refused(-EIO));
	assert_int_equal(outcome_of("nonsense\n"), -EPROTO);
	assert_int_equal(outcome_of("{\"ok\":true}"), -ECONNRESET);
}

static void test_absent_and_silent_daemon(void **state)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *reply = NULL;

	(void)state;
	assert_int_equal(send_status(&client, -1), 0);
	assert_int_equal(client_read_reply(&client, 20, &reply, &error), -ETIMEDOUT);
	close_fd(&listener);
	assert_int_equal(send_status(&client, -1), -ENOTCONN);
	unlink(address.sun_path);
	assert_int_equal(send_status(&client, -1), -ENOTCONN);
}

static void test_descriptor_and_split_lines(void **state)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	AUTO_CLIENT struct client server = CLIENT_INIT;
	AUTO_CLOSE int sent = open("/dev/null", O_WRONLY);
	const char *line = NULL;

	(void)state;
	assert_int_equal(send_status(&client, sent), 0);
	server.fd = accept(listener, NULL, NULL);
	assert_int_equal(client_read_line(&server, 1000, &line), 0);
	assert_string_equal(line, "{\"v\":1,\"op\":\"status\"}");
	assert_int_equal(fcntl(server.received_fd, F_GETFL) & O_ACCMODE, O_WRONLY);
	assert_int_equal(fcntl(server.received_fd, F_GETFD), FD_CLOEXEC);

	answer(server.fd, "one\ntw");
	assert_int_equal(client_read_line(&client, 0, &line), 0);
	assert_string_equal(line, "one");
	assert_int_equal(client_read_line(&client, 0, &line), -ETIMEDOUT);
	answer(server.fd, "o\n");
	assert_int_equal(client_read_line(&client, 0, &line), 0);
	assert_string_equal(line, "two");
}

static int accept_subscription(int after)
{
	AUTO_CLIENT struct client server = CLIENT_INIT;
	const char *line = NULL;

	server.fd = accept(listener, NULL, NULL);
	assert_int_equal(client_read_line(&server, 1000, &line), 0);
	json_auto_t *request = json_loads(line, 0, NULL);
	assert_int_equal(json_get_integer(request, "after"), after);
	answer(server.fd, "{\"ok\":true,\"seq\":99}\n");
	return TAKE_FD(server.fd);
}

static void test_event_stream_resumes_after_its_last_event(void **state)
{
	struct event_stream stream = { .socket_path = address.sun_path,
				       .sandbox_id = "7",
				       .after = 4,
				       .client = CLIENT_INIT };

	(void)state;
	event_stream_read(&stream);
	AUTO_CLOSE int peer = accept_subscription(4);
	answer(peer, "{\"type\":\"denial\",\"seq\":6}\n{\"type\":\"stop\",\"se");
	close_fd(&peer);
	event_stream_read(&stream);
	assert_int_equal(stream.client.fd, -1);
	assert_false(stream.ended);

	stream.due = 0;
	event_stream_read(&stream);
	peer = accept_subscription(6);
	answer(peer, "{\"type\":\"stop\",\"seq\":8,\"sandbox_id\":\"7\"}\n");
	assert_true(event_stream_drain(&stream));

	stream.ended = false;
	close_fd(&listener);
	assert_false(event_stream_drain(&stream));
}

#define SOCKET_TEST(test) cmocka_unit_test_setup_teardown(test, start_listening, stop_listening)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SOCKET_TEST(test_replies),
		SOCKET_TEST(test_absent_and_silent_daemon),
		SOCKET_TEST(test_descriptor_and_split_lines),
		SOCKET_TEST(test_event_stream_resumes_after_its_last_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
