/* cgfence-explain: words one user's denials, so that root does not. */
#include <errno.h>
#include <poll.h>

#include "explain/explainer.h"
#include "process/helper_main.h"

/* The socket may be non-blocking. */
static void await(short events)
{
	poll(&(struct pollfd){ .fd = HELPER_SOCKET_FD, .events = events }, 1, -1);
}

static int send_reply(const struct message *reply)
{
	int result;

	while ((result = message_send(HELPER_SOCKET_FD, reply, 0)) == -EAGAIN)
		await(POLLOUT);
	return result;
}

static int serve_one(struct explainer *explainer)
{
	AUTO_MESSAGE struct message message = { 0 };
	AUTO_MESSAGE struct message reply = { 0 };
	int result;

	while ((result = message_receive(HELPER_SOCKET_FD, true, &message)) == -EAGAIN)
		await(POLLIN);
	if (result < 0)
		return result;
	reply.json = explainer_handle(explainer, &message);
	if (!reply.json)
		return 0;
	result = send_reply(&reply);
	if (result != -EMSGSIZE && result != -ENOBUFS)
		return result;
	json_object_del(reply.json, "members");
	return send_reply(&reply);
}

int main(UNUSED int argc, char **argv)
{
	AUTO(explainer_done) struct explainer explainer = { 0 };
	int result = 0;

	/* Jansson would open /dev/urandom for its seed. */
	json_object_seed(arc4random() | 1);
	helper_enter(HELPER_EXPLAIN, argv);
	while (result == 0)
		result = serve_one(&explainer);
	return result == -EPIPE || result == -ECONNRESET ? EXIT_SUCCESS : EXIT_FAILURE;
}
