#include "engine/upstream.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/client.h"
#include "engine/hold.h"

#define CHUNK_BYTES (64 << 10)
#define LARGEST_REPLY (64 << 20)
#define LOOK_MS 20
/* {} in base64. Without the header, Podman would use the user's own logins. */
#define NO_REGISTRY_LOGIN "e30="

static int dial(struct session *session)
{
	const char *path = session->filter->engine_socket;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return fail(&session->error, NO_ENGINE,
			    "cgfence: cannot reach the engine at %s: %s", path, strerror(errno));
	return TAKE_FD(fd);
}

static int send_call(struct session *session, const struct call *call, bool upgrades)
{
	AUTO_CLOSE int fd = dial(session);
	AUTO_FREE char *query = query_format(call->query ?: &(struct query){ 0 });
	AUTO_FREE char *json = call->json ? json_to_line(call->json) : xstrdup("");
	const char *login = http_message_header(&session->request, "X-Registry-Auth");
	AUTO_BUFFER struct buffer head = { 0 };
	struct stat archive = { 0 };

	if (fd < 0)
		return fd;
	if (call->archive && fstat(*call->archive, &archive) == 0)
		lseek(*call->archive, 0, SEEK_SET);
	buffer_printf(&head, "%s %s%s%s HTTP/1.1\r\nHost: engine\r\nConnection: %s\r\n",
		      call->method, session->version ?: "", call->path, query,
		      upgrades ? "Upgrade\r\nUpgrade: tcp" : "close");
	if (call->with_registry_login)
		buffer_printf(&head, "X-Registry-Auth: %s\r\n",
			      text_is_made_of(login, "+/=-_") ? login : NO_REGISTRY_LOGIN);
	buffer_printf(&head, "Content-Type: application/%s\r\nContent-Length: %zu\r\n\r\n%s",
		      call->archive ? "x-tar" : "json", strlen(json) + (size_t)archive.st_size,
		      json);
	/* An engine that refuses early says why, so a failed write is no verdict. */
	if (fd_write_all(fd, head.data, head.length) == 0 && call->archive)
		copy_all(*call->archive, fd);
	return TAKE_FD(fd);
}

/* False at the end. A container that is starting is seen through, even if the client has gone. */
static bool receive(struct session *session, struct hold *hold, int fd, struct buffer *into,
		    bool ends_with_client)
{
	struct pollfd waits[] = { { fd, POLLIN, 0 },
				  { ends_with_client ? session->client : -1, 0, 0 } };
	char bytes[CHUNK_BYTES];

	do {
		if (hold)
			hold_look(session, hold);
	} while (poll(waits, COUNT_OF(waits), hold ? LOOK_MS : -1) == 0);
	const ssize_t length = waits[1].revents ? 0 : read(fd, bytes, sizeof(bytes));

	if (length > 0)
		buffer_add(into, bytes, (size_t)length);
	return length > 0;
}

static int read_reply(struct session *session, const struct call *call, int fd,
		      struct buffer *input, struct reply *ret)
{
	AUTO(http_message_done) struct http_message response;
	int result = -EAGAIN;

	http_message_init(&response, HTTP_RESPONSE);
	while (result == -EAGAIN && receive(session, call->hold, fd, input, false))
		result = http_message_read_head(&response, input);
	ret->status = response.parser.status_code;
	while (result == 0 && ret->status != HTTP_STATUS_SWITCHING_PROTOCOLS) {
		result = http_message_read_body(&response, input);
		if (response.complete || response.body.length > LARGEST_REPLY ||
		    !receive(session, call->hold, fd, input, false))
			break;
	}
	if (result < 0)
		return fail(&session->error, NO_ENGINE, "cgfence: the engine gave no answer");
	SWAP(ret->body, response.body);
	if (ret->status < HTTP_STATUS_BAD_REQUEST)
		return 0;
	json_auto_t *body = json_loads(buffer_text(&ret->body), 0, NULL);

	/* Only the filter's own refusals are events. */
	return fail(&session->error, -ret->status == REFUSED ? -HTTP_STATUS_CONFLICT : -ret->status,
		    "%s", json_get_text(body, "message") ?: buffer_text(&ret->body));
}

int engine_exchange(struct session *session, const struct call *call, struct reply *ret)
{
	AUTO_CLOSE int fd = send_call(session, call, false);
	AUTO_BUFFER struct buffer input = { 0 };

	return fd < 0 ? fd : read_reply(session, call, fd, &input, ret);
}

int engine_ask(struct session *session, const struct call *call, json_t **ret)
{
	struct reply reply = { 0 };
	const int result = engine_exchange(session, call, &reply);

	if (result == 0 && ret)
		*ret = json_loads(buffer_text(&reply.body), 0, NULL);
	buffer_done(&reply.body);
	return result;
}

int engine_do(struct session *session, json_t **ret, const char *method, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *path = xvasprintf(format, arguments);
	va_end(arguments);
	return engine_ask(session, &(struct call){ .method = method, .path = path }, ret);
}

int engine_relay(struct session *session, const struct call *call)
{
	AUTO_CLOSE int fd = send_call(session, call, false);
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (fd < 0)
		return fd;
	while (receive(session, call->hold, fd, &bytes, true)) {
		session->is_answered = true;
		if (fd_write_all(session->client, bytes.data, bytes.length) < 0)
			break;
		buffer_done(&bytes);
	}
	return session->is_answered
		       ? 0
		       : fail(&session->error, NO_ENGINE, "cgfence: the engine gave no answer");
}

/* After any other answer the engine would read the client's bytes as a request. */
int engine_upgrade(struct session *session, const struct call *call, struct buffer *ret_early)
{
	AUTO_CLOSE int fd = send_call(session, call, true);
	struct reply reply = { 0 };
	const int result = fd < 0 ? fd : read_reply(session, call, fd, ret_early, &reply);

	buffer_done(&reply.body);
	if (result < 0)
		return result;
	if (reply.status != HTTP_STATUS_SWITCHING_PROTOCOLS)
		return fail(&session->error, NO_ENGINE,
			    "cgfence: the engine did not open a stream");
	return TAKE_FD(fd);
}

int engine_tunnel(struct session *session, const struct call *call)
{
	AUTO_BUFFER struct buffer early = { 0 };
	AUTO_CLOSE int fd = engine_upgrade(session, call, &early);

	RETURN_ON_ERROR(fd);
	RETURN_ON_ERROR(call->hold ? call->hold->result : 0);
	session->is_answered = true;
	dprintf(session->client,
		"HTTP/1.1 %s\r\nContent-Type: application/vnd.docker.raw-stream\r\n\r\n",
		http_message_header(&session->request, "Upgrade")
			? "101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp"
			: "200 OK");
	/* A process for each direction, so that neither can stall the other. */
	const pid_t sender = fork();
	if (sender == 0) {
		if (fd_write_all(fd, session->input.data, session->input.length) == 0)
			copy_all(session->client, fd);
		shutdown(fd, SHUT_WR);
		_exit(EXIT_SUCCESS);
	}
	do {
		if (fd_write_all(session->client, early.data, early.length) < 0)
			break;
		buffer_done(&early);
	} while (sender > 0 && receive(session, NULL, fd, &early, true));
	shutdown(session->client, SHUT_RDWR);
	shutdown(fd, SHUT_RDWR);
	return 0;
}

static int take_lines(struct session *session, struct buffer *body,
		      int (*take)(struct session *session, json_t *line))
{
	int result = 0;

	for (const char *end; result == 0 && (end = strchr(buffer_text(body), '\n'));) {
		json_auto_t *line = json_loadb(body->data, (size_t)(end - body->data), 0, NULL);

		result = line ? take(session, line) : 0;
		buffer_drop_front(body, (size_t)(end + 1 - body->data));
	}
	return result;
}

int engine_stream(struct session *session, const struct call *call,
		  int (*take)(struct session *session, json_t *line))
{
	AUTO_CLOSE int fd = send_call(session, call, false);
	AUTO(http_message_done) struct http_message response;
	AUTO_BUFFER struct buffer input = { 0 };
	int result = -EAGAIN;

	http_message_init(&response, HTTP_RESPONSE);
	if (fd < 0)
		return fd;
	while (result == -EAGAIN && receive(session, call->hold, fd, &input, true))
		result = http_message_read_head(&response, &input);
	if (result < 0 || response.parser.status_code != HTTP_STATUS_OK)
		return fail(&session->error, MALFORMED,
			    "cgfence: the engine does not take this request");
	session->is_answered = true;
	dprintf(session->client, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
				 "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n");
	do {
		result = http_message_read_body(&response, &input)
				 ?: take_lines(session, &response.body, take);
	} while (result == 0 && !response.complete &&
		 receive(session, call->hold, fd, &input, true));
	dprintf(session->client, "0\r\n\r\n");
	return 0;
}
