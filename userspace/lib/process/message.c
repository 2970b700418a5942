#include "process/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MESSAGE_FDS * sizeof(int))];
};

ssize_t send_with_fds(int socket, const struct buffer *bytes, const int *fds, size_t count,
		      int flags)
{
	const size_t fd_bytes = count * sizeof(int);
	union rights rights = { .header = { CMSG_LEN(fd_bytes), SOL_SOCKET, SCM_RIGHTS } };
	const struct msghdr packet = {
		.msg_iov = &(struct iovec){ bytes->data, bytes->length },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = fd_bytes ? CMSG_SPACE(fd_bytes) : 0,
	};

	memcpy(CMSG_DATA(&rights.header), fds, fd_bytes);
	return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, flags | MSG_NOSIGNAL));
}

int message_send(int socket, const struct message *message, int flags)
{
	AUTO_BUFFER struct buffer packet = { .data = json_to_line(message->json) };

	packet.length = strlen(packet.data);
	buffer_add(&packet, message->bytes.data, message->bytes.length);
	if (packet.length > MESSAGE_BYTES)
		return -EMSGSIZE;
	return send_with_fds(socket, &packet, message->fds, message->fd_count, flags) < 0 ? -errno
											  : 0;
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
	const char *newline = memchr(text, '\n', (size_t)length);
	if (!newline || (packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
		return -EBADMSG;
	ret->json = json_loadb(text, (size_t)(newline - text), 0, NULL);
	buffer_add(&ret->bytes, newline + 1, (size_t)(text + length - newline - 1));
	return json_is_object(ret->json) ? 0 : -EBADMSG;
}

void message_done(struct message *message)
{
	json_decref(TAKE(message->json));
	buffer_done(&message->bytes);
	while (message->fd_count)
		close_fd(&message->fds[--message->fd_count]);
}

void outbox_add(struct outbox *outbox, struct message message)
{
	struct message *added = xcalloc(1, sizeof(*added));

	*added = message;
	*(outbox->first ? &outbox->last->next : &outbox->first) = added;
	outbox->last = added;
	outbox->count++;
}

static void drop_first(struct outbox *outbox)
{
	AUTO_FREE struct message *first = outbox->first;

	outbox->first = first->next;
	outbox->count--;
	message_done(first);
}

int outbox_flush(struct outbox *outbox, int socket)
{
	int result = 0;

	while (outbox->first && (result = message_send(socket, outbox->first, MSG_DONTWAIT)) == 0)
		drop_first(outbox);
	return result;
}

void outbox_done(struct outbox *outbox)
{
	while (outbox->first)
		drop_first(outbox);
}
