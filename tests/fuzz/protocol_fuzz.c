/*
 * The input goes to the daemon's decoder as a request, whose policy is then compiled, and to the
 * client as a stream of replies.
 */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "control/client.h"
#include "control/request.h"
#include "fuzz.h"
#include "rules/json.h"
#include "table/compile.h"

/* What a socket holds without a reader. */
#define MOST_STREAM_BYTES 65536

static struct client client_fed_with(const void *bytes, size_t length)
{
	struct client client = CLIENT_INIT;
	int ends[2];

	require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
	require(fd_write_all(ends[1], bytes, length) == 0);
	close_fd(&ends[1]);
	client.fd = ends[0];
	return client;
}

/* Whatever the reason quotes, it must arrive as one line and unchanged. */
static void deliver_refusal(int code, const struct error *reason)
{
	json_auto_t *refusal = control_refusal(code, reason);
	json_auto_t *reply = NULL;
	AUTO_FREE char *line = json_to_line(refusal);
	AUTO_CLIENT struct client client = client_fed_with(line, strlen(line));
	struct error error;

	require(client_was_refused(client_read_reply(&client, 0, &reply, &error)));
	require(strcmp(error.text, reason->text) == 0);
}

static void compile(const struct policy *policy)
{
	AUTO_POLICY struct policy restored = { 0 };
	AUTO_MOUNTS struct mounts mounts = { 0 };
	AUTO_U32_ARRAY struct u32_array table = { 0 };
	json_auto_t *recorded = policy_to_json(policy);
	struct error error;

	require(policy_from_json(recorded, &restored, &error) == 0);
	require(mounts_parse(&mounts,
			     "1 0 8:1 / / rw - ext4 /dev/a rw\n"
			     "2 1 8:1 /w/a /b rw - ext4 /dev/a rw\n"
			     "3 1 0:9 / /w/c rw - vfat /dev/b rw\n",
			     "") == 0);
	const int result = table_compile(policy, &mounts, &table, &error)
				   ?: table_check_usable(&table, policy, &mounts, &error);
	require(result == 0 || result == -E2BIG || result == -EOPNOTSUPP);
}

/* What cgfence-compile does with the members that the daemon passes on unread. */
static void admit(const struct control_request *request)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };
	AUTO_POLICY struct policy policy = { 0 };
	struct error error;

	if (request->spec && policy_spec_from_json(request->spec, &spec, &error) < 0)
		return;
	if (policy_from_json(request->policy, &policy, &error) == 0)
		compile(&policy);
}

static void read_as_replies(const uint8_t *data, size_t size)
{
	AUTO_CLIENT struct client client = client_fed_with(data, size);
	struct error error;
	size_t lines = 0;

	for (size_t i = 0; i < size; i++)
		lines += data[i] == '\n';
	for (size_t i = 0; i <= lines; i++) {
		json_auto_t *reply = NULL;

		require((client_read_reply(&client, 0, &reply, &error) == -ECONNRESET) ==
			(i == lines));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CONTROL_REQUEST struct control_request request = { 0 };
	const uint8_t *newline = memchr(data, '\n', size);
	struct error error;
	const int result = control_request_parse(
		(const char *)data, newline ? (size_t)(newline - data) : size, &request, &error);

	if (result < 0)
		deliver_refusal(result, &error);
	else if (request.policy)
		admit(&request);
	if (size <= MOST_STREAM_BYTES)
		read_as_replies(data, size);
	return 0;
}
