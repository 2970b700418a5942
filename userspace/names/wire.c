#include "names/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(PARCEL_FDS * sizeof(int))];
};

int parcel_send(int socket, const struct parcel *parcel, int flags)
{
	AUTO_FREE char *text = json_to_line(parcel->json);
	const size_t fd_bytes = parcel->fd_count * sizeof(int);
	union rights rights = { .header = { CMSG_LEN(fd_bytes), SOL_SOCKET, SCM_RIGHTS } };
	const struct msghdr message = {
		.msg_iov = &(struct iovec){ text, strlen(text) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = fd_bytes ? CMSG_SPACE(fd_bytes) : 0,
	};

	if (strlen(text) > PARCEL_BYTES)
		return -EMSGSIZE;
	memcpy(CMSG_DATA(&rights.header), parcel->fds, fd_bytes);
	return sendmsg(socket, &message, flags | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int parcel_receive(int socket, bool with_fds, struct parcel *ret)
{
	static char text[PARCEL_BYTES];
	union rights rights = { 0 };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ text, sizeof(text) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = with_fds ? sizeof(rights) : 0,
	};
	const ssize_t length = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	*ret = (struct parcel){ 0 };
	if (length <= 0)
		return length < 0 ? -errno : -EPIPE;
	if (message.msg_controllen && rights.header.cmsg_type == SCM_RIGHTS) {
		ret->fd_count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(ret->fds, CMSG_DATA(&rights.header), ret->fd_count * sizeof(int));
	}
	if (!(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
		ret->json = json_loadb(text, (size_t)length, 0, NULL);
	return json_is_object(ret->json) ? 0 : -EBADMSG;
}

void parcel_done(struct parcel *parcel)
{
	json_decref(TAKE(parcel->json));
	while (parcel->fd_count)
		close_fd(&parcel->fds[--parcel->fd_count]);
}
