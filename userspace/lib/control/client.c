#include "control/client.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/text.h"
#include "cgfence/limits.h"

#define PROTOCOL_VERSION 1

union one_descriptor {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

static const struct {
	const char *name;
	int code;
} refusals[] = {
	{ "invalid", -EINVAL }, { "denied", -EPERM }, { "missing", -ESRCH },
	{ "conflict", -EBUSY }, { "limit", -EDQUOT }, { "unhealthy", -EHOSTDOWN },
};

json_t *client_request(const char *op)
{
	return json_pack("{s:i,s:s}", "v", PROTOCOL_VERSION, "op", op);
}

static int wait_for(int fd, short events, int64_t deadline)
{
	struct pollfd watch = { .fd = fd, .events = events };
	const long ready = TEMP_FAILURE_RETRY(poll(&watch, 1, deadline_left(deadline)));

	return ready < 0 ? -errno : ready == 0 ? -ETIMEDOUT : 0;
}

static int connect_to(struct client *client, const char *path, int timeout_ms)
{
	/* This bounds a connect() that finds the backlog full. Zero would mean no bound. */
	const struct timeval patience = { timeout_ms / 1000, timeout_ms % 1000 * 1000L + 1 };
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path));
	client->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (client->fd < 0 ||
	    setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0 ||
	    TEMP_FAILURE_RETRY(connect(client->fd, (struct sockaddr *)&address, sizeof(address))) <
		    0)
		return errno == EAGAIN ? -ETIMEDOUT : -errno;
	return 0;
}

static ssize_t send_some(int socket_fd, const char *bytes, size_t length, int fd)
{
	struct iovec piece = { (char *)bytes, length };
	struct msghdr message = { .msg_iov = &piece, .msg_iovlen = 1 };
	union one_descriptor control = { .space = { 0 } };

	if (fd >= 0) {
		control.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fd)),
						   .cmsg_level = SOL_SOCKET,
						   .cmsg_type = SCM_RIGHTS };
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
		memcpy(control.space + CMSG_LEN(0), &fd, sizeof(fd));
	}
	return sendmsg(socket_fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static int send_all(int socket_fd, const char *line, int fd, int64_t deadline)
{
	for (size_t at = 0, length = strlen(line); at < length;) {
		const ssize_t put = send_some(socket_fd, line + at, length - at, at ? -1 : fd);

		if (put >= 0) {
			at += (size_t)put;
			continue;
		}
		const int result =
			errno == EAGAIN ? wait_for(socket_fd, POLLOUT, deadline) : -errno;
		if (result < 0)
			return result;
	}
	return 0;
}

static int no_answer(int code, struct error *error)
{
	if (code == -ETIMEDOUT)
		return fail(error, code,
			    "cgfenced did not answer in time. If it is stuck, restart it: "
			    "sandboxes stay confined meanwhile.");
	if (code == -ECONNRESET)
		return fail(error, code,
			    "cgfenced hung up without an answer. `cgfence status` tells whether it "
			    "still runs.");
	return fail(error, -EIO, "cannot talk to cgfenced: %s", strerror(-code));
}

int client_send(struct client *client, const char *path, const json_t *request, int fd,
		int timeout_ms, struct error *error)
{
	AUTO_FREE char *line = json_to_line(request);

	client_done(client);
	if (strlen(line) > LIMIT_MESSAGE_BYTES)
		return fail(error, -EMSGSIZE,
			    "the policy and the command line exceed %d MiB together: shorten them",
			    LIMIT_MESSAGE_BYTES >> 20);
	int result = connect_to(client, path, timeout_ms);
	if (result == 0)
		result = send_all(client->fd, line, fd, deadline_in(timeout_ms));
	/* A daemon that refuses early hangs up, and its reason is waiting to be read. */
	if (result == 0 || result == -EPIPE || result == -ECONNRESET)
		return 0;
	client_done(client);
	if (result == -ENOENT || result == -ECONNREFUSED)
		return fail(error, -ENOTCONN, "cgfenced is not running.");
	return no_answer(result, error);
}

static int receive_some(struct client *client)
{
	char chunk[16384];
	struct iovec piece = { chunk, sizeof(chunk) };
	union one_descriptor control;
	/* Without the padding, in which a second descriptor would fit. */
	struct msghdr message = { .msg_iov = &piece,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	const ssize_t got = recvmsg(client->fd, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);

	if (got <= 0)
		return got == 0 ? -ECONNRESET : -errno;
	const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
		close_fd(&client->received_fd);
		memcpy(&client->received_fd, CMSG_DATA(header), sizeof(int));
	}
	buffer_add(&client->input, chunk, (size_t)got);
	return 0;
}

int client_read_line(struct client *client, int timeout_ms, const char **ret)
{
	const int64_t deadline = deadline_in(timeout_ms);
	struct buffer *input = &client->input;

	for (size_t searched = client->consumed;;) {
		char *end = searched < input->length
				    ? memchr(input->data + searched, '\n', input->length - searched)
				    : NULL;

		if (end) {
			*end = '\0';
			*ret = input->data + client->consumed;
			client->consumed = (size_t)(end - input->data) + 1;
			return 0;
		}
		if (client->consumed)
			buffer_drop_front(input, client->consumed);
		client->consumed = 0;
		searched = input->length;
		/* A reply to `show` holds what came in one request, and a little more. */
		if (input->length > 2 * (size_t)LIMIT_MESSAGE_BYTES)
			return -EMSGSIZE;
		int result = receive_some(client);
		if (result == -EAGAIN)
			result = wait_for(client->fd, POLLIN, deadline);
		if (result < 0)
			return result;
	}
}

int client_read_reply(struct client *client, int timeout_ms, json_t **ret, struct error *error)
{
	const char *line = NULL;
	const int result = client_read_line(client, timeout_ms, &line);

	if (result < 0)
		return no_answer(result, error);
	json_auto_t *reply = json_loads(line, 0, NULL);
	if (json_is_true(json_object_get(reply, "ok"))) {
		*ret = TAKE(reply);
		return 0;
	}
	AUTO_FREE char *reason = json_to_bytes(json_object_get(reply, "error"));
	if (!reason)
		return fail(error, -EPROTO,
			    "cgfenced's answer makes no sense. Install cgfence and cgfenced of one "
			    "version, and restart the daemon.");
	error_set(error, "%s", reason);
	for (size_t i = 0; i < COUNT_OF(refusals); i++)
		if (text_equal(json_get_text(reply, "code"), refusals[i].name))
			return always_negative(refusals[i].code);
	return -EIO;
}

bool client_was_refused(int code)
{
	for (size_t i = 0; i < COUNT_OF(refusals); i++)
		if (refusals[i].code == code)
			return true;
	return false;
}

void client_done(struct client *client)
{
	close_fd(&client->fd);
	close_fd(&client->received_fd);
	buffer_done(&client->input);
	client->consumed = 0;
}
