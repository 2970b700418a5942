#include "engine/client.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"

#define CHUNK_BYTES (64 << 10)
#define SILENCE_MS 300000

static int fill(struct session *session)
{
	struct pollfd wait = { session->client, POLLIN, 0 };
	char bytes[CHUNK_BYTES];
	const ssize_t length =
		poll(&wait, 1, SILENCE_MS) == 1 ? read(session->client, bytes, sizeof(bytes)) : 0;

	if (length <= 0)
		return fail(&session->error, MALFORMED, "cgfence: the request is not whole");
	buffer_add(&session->input, bytes, (size_t)length);
	return 0;
}

static int reject(struct session *session)
{
	return fail(&session->error, MALFORMED, "cgfence: the request is refused, because %s",
		    session->request.problem ?: "it is malformed");
}

int client_read_head(struct session *session)
{
	int result = -EAGAIN;

	http_message_init(&session->request, HTTP_REQUEST);
	while (result == -EAGAIN)
		result =
			fill(session) ?: http_message_read_head(&session->request, &session->input);
	return result == 0 || result == MALFORMED ? result : reject(session);
}

/* Into `file`, or if that is negative, into the request. */
static int read_body(struct session *session, int file, uint64_t limit)
{
	static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
	struct http_message *request = &session->request;
	uint64_t written = 0;
	int result = 0;

	if (http_message_header(request, "Expect"))
		fd_write_all(session->client, go_on, strlen(go_on));
	while (result == 0) {
		if (http_message_read_body(request, &session->input) < 0)
			return reject(session);
		if (written + request->body.length > limit)
			return fail(&session->error, REFUSED,
				    "a request of more than %llu MiB to the engine",
				    (unsigned long long)limit >> 20);
		if (file >= 0) {
			if (fd_write_all(file, request->body.data, request->body.length) < 0)
				return fail(&session->error, FAILED, "cgfence: /var/tmp is full");
			written += request->body.length;
			buffer_done(&request->body);
		}
		if (request->complete)
			break;
		result = fill(session);
	}
	return result;
}

int client_read_json(struct session *session, const struct members *members, json_t **ret)
{
	const struct buffer *body = &session->request.body;
	const int result = read_body(session, -1, LIMIT_ENGINE_JSON_BYTES);
	json_error_t problem;

	if (result < 0)
		return result;
	json_auto_t *given =
		body->length ? json_loadb(body->data, body->length, JSON_DECODE_ANY, &problem)
			     : json_object();
	if (!given)
		return fail(&session->error, MALFORMED, "cgfence: the body is not JSON: %s",
			    problem.text);
	return members_take(given, members, ret, &session->error);
}

int scratch_file(struct error *error)
{
	const int file = open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	return file >= 0 ? file
			 : fail(error, FAILED, "cgfence: cannot make a file in /var/tmp: %s",
				strerror(errno));
}

int client_read_file(struct session *session)
{
	AUTO_CLOSE int file = scratch_file(&session->error);
	const int result = file < 0 ? file : read_body(session, file, LIMIT_ENGINE_ARCHIVE_BYTES);

	if (result < 0)
		return result;
	lseek(file, 0, SEEK_SET);
	return TAKE_FD(file);
}

static void write_head(struct session *session, int status, const char *headers, size_t length)
{
	dprintf(session->client,
		"HTTP/1.1 %d %s\r\n%sContent-Length: %zu\r\nConnection: close\r\n\r\n", status,
		http_status_phrase((unsigned)status), headers, length);
	session->is_answered = true;
}

int client_answer(struct session *session, int status, const json_t *body)
{
	AUTO_FREE char *text = body && !text_equal(session->request.method, "HEAD")
				       ? json_to_line(body)
				       : xstrdup("");

	write_head(session, status, "Content-Type: application/json\r\n", strlen(text));
	fd_write_all(session->client, text, strlen(text));
	return 0;
}

int copy_all(int from, int to)
{
	char bytes[CHUNK_BYTES];
	ssize_t length;

	while ((length = read(from, bytes, sizeof(bytes))) > 0)
		if (fd_write_all(to, bytes, (size_t)length) < 0)
			return -EPIPE;
	return length < 0 ? -errno : 0;
}

int client_answer_with_file(struct session *session, const char *headers, int file)
{
	struct stat status = { 0 };

	if (file >= 0 && fstat(file, &status) == 0)
		lseek(file, 0, SEEK_SET);
	write_head(session, HTTP_STATUS_OK, headers, (size_t)status.st_size);
	if (status.st_size)
		copy_all(file, session->client);
	return 0;
}

void client_answer_error(struct session *session, int code)
{
	AUTO_FREE char *shown = text_for_terminal(session->error.text);
	AUTO_FREE char *message =
		code == REFUSED ? xasprintf("cgfence: Blocked: %s.", shown) : xstrdup(shown);
	json_auto_t *body = json_pack("{ss}", "message", message);

	if (code == REFUSED)
		session_report_refusal(session);
	if (!session->is_answered)
		client_answer(session, -code, body);
}
