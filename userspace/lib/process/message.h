/* A packet between cgfenced and a helper: a JSON object on one line, then any bytes. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "cgfence/listeners.h"

#define MESSAGE_BYTES (512 << 10)
#define MESSAGE_FDS (LISTENER_COUNT + 2)

struct message {
	json_t *json;
	struct buffer bytes;
	int fds[MESSAGE_FDS];
	size_t fd_count;
	struct message *next; /* in an outbox */
};

/* Messages that wait for room in a socket. All zeroes is empty. */
struct outbox {
	struct message *first, *last;
	size_t count;
};

#define AUTO_MESSAGE AUTO(message_done)

/* As sendmsg(), with at most MESSAGE_FDS descriptors. */
ssize_t send_with_fds(int socket, const struct buffer *bytes, const int *fds, size_t count,
		      int flags);
/* `flags` are those of sendmsg(). */
int message_send(int socket, const struct message *message, int flags);
/* Never waits. -EPIPE at the end, -EBADMSG for what is no message. */
int message_receive(int socket, bool with_fds, struct message *ret);
void message_done(struct message *message);

/* Takes over all that the message holds. */
void outbox_add(struct outbox *outbox, struct message message);
/* Never waits. -EAGAIN while some are left. */
int outbox_flush(struct outbox *outbox, int socket);
void outbox_done(struct outbox *outbox);
