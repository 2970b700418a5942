/* Listens at a path, and says of each message whether its descriptor came with it. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

int main(int count, char **arguments)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", arguments[count - 1]);
	umask(0);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, 1) < 0)
		return 1;
	for (const int client = accept(listener, NULL, NULL);;) {
		char byte, control[CMSG_SPACE(sizeof(int))];
		struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
					  .msg_iovlen = 1,
					  .msg_control = control,
					  .msg_controllen = sizeof(control) };

		if (recvmsg(client, &message, 0) <= 0)
			return 0;
		puts(message.msg_controllen ? "taken" : "refused");
	}
}
