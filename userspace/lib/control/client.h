/* The client's side of docs/protocol.md. Nothing here waits longer than it is told to. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"

#define CLIENT_WAIT_FOREVER (-1)

struct client {
	int fd;
	int received_fd; /* the descriptor that came with a reply, or -1 */
	struct buffer input;
	size_t consumed;
};

#define CLIENT_INIT ((struct client){ .fd = -1, .received_fd = -1 })
#define AUTO_CLIENT AUTO(client_done)

/* {"v":1,"op":OP}, for the caller to add to. */
json_t *client_request(const char *op);
/*
 * Connects, and sends `request` with `fd` unless that is negative. -ENOTCONN if nothing listens
 * at `path`.
 */
int client_send(struct client *client, const char *path, const json_t *request, int fd,
		int timeout_ms, struct error *error);
/*
 * The next line without its newline, valid until the next call. -ETIMEDOUT if none is whole in
 * time, -ECONNRESET once the daemon has hung up, -EMSGSIZE past the limit for a message.
 */
int client_read_line(struct client *client, int timeout_ms, const char **ret);
/* Reads the reply. A refusal becomes an error for which client_was_refused() holds. */
int client_read_reply(struct client *client, int timeout_ms, json_t **ret, struct error *error);
/* Whether the daemon answered no, as opposed to giving no answer. */
bool client_was_refused(int code);
void client_done(struct client *client);
