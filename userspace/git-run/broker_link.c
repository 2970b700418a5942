#include "git-run/broker_link.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/json_file.h"
#include "checked/git_path.h"
#include "process/message.h"

static void connect_once(struct broker_link *broker)
{
	AUTO_FREE char *path = TAKE(broker->socket_path);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (!path)
		return;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	broker->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (broker->fd >= 0 &&
	    connect(broker->fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		close_fd(&broker->fd);
}

static struct reply without_broker(const struct broker_link *broker, const char *path)
{
	const enum git_path kind = git_path_kind(path, NULL);

	if (kind == GIT_PATH_OTHER ||
	    (kind == GIT_PATH_FILE && !path_is_in_checkout(path, broker->home)))
		return (struct reply){ .answer = ANSWER_KERNEL };
	return (struct reply){
		.answer = ANSWER_REFUSED,
		.why = xstrdup("the policy restricts it, and this sandbox has no checked writes"),
	};
}

static bool exchange(struct broker_link *broker, const struct message *request, struct message *ret)
{
	connect_once(broker);
	struct pollfd readable = { .fd = broker->fd, .events = POLLIN };

	return broker->fd >= 0 && message_send(broker->fd, request, 0) == 0 &&
	       TEMP_FAILURE_RETRY(poll(&readable, 1, -1)) > 0 &&
	       message_receive(broker->fd, true, ret) == 0;
}

json_t *broker_starting_rules(void)
{
	AUTO(broker_link_done)
	struct broker_link broker = { .socket_path =
					      xasprintf("%s" BROKER_SOCKET, getenv("TMPDIR") ?: ""),
				      .fd = -1 };
	AUTO_MESSAGE struct message request = { .json = json_pack("{si ss}", "v", BROKER_VERSION,
								  "op", "rules") };
	AUTO_MESSAGE struct message reply = { 0 };

	return exchange(&broker, &request, &reply) && reply.fd_count ? json_from_fd(reply.fds[0])
								     : NULL;
}

struct reply broker_ask(struct broker_link *broker, const char *op, const char *path, mode_t mode,
			int content)
{
	json_auto_t *json = json_pack("{si ss so si}", "v", BROKER_VERSION, "op", op, "path",
				      json_from_bytes(path), "mode", (int)mode);
	const struct message request = { .json = json,
					 .fds = { content },
					 .fd_count = content >= 0 };
	AUTO_MESSAGE struct message message = { 0 };

	if (!exchange(broker, &request, &message))
		return without_broker(broker, path);
	return (struct reply){
		.answer = (enum answer)json_get_integer(message.json, "answer"),
		.result = -(int)json_get_integer(message.json, "errno"),
		.why = json_to_bytes(json_object_get(message.json, "why")),
		.held = json_to_bytes(json_object_get(message.json, "held")),
	};
}

void reply_done(struct reply *reply)
{
	free(reply->why);
	free(reply->held);
}

void broker_link_done(struct broker_link *broker)
{
	free(broker->socket_path);
	close_fd(&broker->fd);
}
