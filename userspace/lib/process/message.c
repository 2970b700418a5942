#include "process/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MESSAGE_FDS * sizeof(int))];
};

int message_send(int socket, const struct message *message, int flags)
{
	AUTO_FREE char *text = json_to_line(message->json);
	const size_t fd_bytes = message->fd_count * sizeof(int);
	union rights rights = { .header = { CMSG_LEN(fd_bytes), SOL_SOCKET, SCM_RIGHTS } };
	const struct msghdr packet = {
		.msg_iov = &(struct iovec){ text, strlen(text) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = fd_bytes ? CMSG_SPACE(fd_bytes) : 0,
	};

	if (strlen(text) > MESSAGE_BYTES)
		return -EMSGSIZE;
	memcpy(CMSG_DATA(&rights.header), message->fds, fd_bytes);
	return sendmsg(socket, &packet, flags | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int message_receive(int socket, bool with_fds, struct message *ret)
{
	static char text[MESSAGE_BYTES];
	union rights rights = { 0 };
	struct msghdr packet = {
		.msg_iov = &(struct iovec){ text, sizeof(text) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = with_fds ? sizeof(rights) : 0,
	};
	const ssize_t length = recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	*ret = (struct message){ 0 };
	if (length <= 0)
		return length < 0 ? -errno : -EPIPE;
	if (packet.msg_controllen && rights.header.cmsg_type == SCM_RIGHTS) {
		ret->fd_count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(ret->fds, CMSG_DATA(&rights.header), ret->fd_count * sizeof(int));
	}
	if (!(packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
		ret->json = json_loadb(text, (size_t)length, 0, NULL);
	return json_is_object(ret->json) ? 0 : -EBADMSG;
}

void message_done(struct message *message)
{
	json_decref(TAKE(message->json));
	while (message->fd_count)
		close_fd(&message->fds[--message->fd_count]);
}
