/*
 * One connection from a sandbox, and the one to a server that it leads to. It goes through phases:
 * on each event of a socket or the timer, the present phase runs until it makes no more progress.
 *
 * A connection that speaks HTTP/2 has parts, with phases of their own: one for each stream, and one
 * for each server that is not a stream's alone. They run whenever the whole does.
 */
#pragma once

#include "gateway/route.h"
#include "gateway/tls/channel.h"

struct connection;

/* Does what can be done without waiting, and says whether that was anything. */
typedef bool connection_phase(struct connection *connection);

/* What a phase keeps between runs. It is the first member of the phase's own struct. */
struct connection_task {
	void (*free)(struct connection *connection, struct connection_task *task);
};

enum connection_kind {
	CONNECTION_WHOLE,
	PART_STREAM,
	PART_SHARED_SERVER,
	PART_SPARE_SERVER,
};

struct connection {
	LIST_ENTRY(connection) siblings;
	struct sandbox *sandbox;
	uint8_t address[16];
	uint16_t port;
	struct orig_dst orig_dst;

	enum connection_kind kind;
	struct connection *whole; /* of a part */
	TAILQ_HEAD(, connection) parts;
	TAILQ_ENTRY(connection) fellows;
	bool server_speaks_http1; /* as the parts last found */

	struct channel client, server;
	char *name; /* that the client last asked for, or NULL */
	enum route route;
	bool server_is_used; /* it has answered a request, and may have closed since */
	bool is_undecided;   /* it, or its next request, is neither authorised nor refused yet */
	bool is_kept;        /* it has carried a whole request */

	connection_phase *phase; /* NULL once all is over */
	struct connection_task *task, *dial;
	struct event *timer;
	int64_t deadline, last_progress;
	int64_t alarm; /* the phase also runs then */
};

/* Takes over `fd`. NULL if it cannot be watched. */
struct connection *connection_new(struct sandbox *sandbox, int fd, const struct orig_dst *orig_dst);
/* The whole frees it when it has no phase, and a stream also when its client has closed. */
NEVER_NULL struct connection *connection_add_part(struct connection *whole,
						  enum connection_kind kind);
void connection_free(struct connection *connection);
void connections_close(struct sandbox *sandbox);
/* Has each of them notice that the gateway is draining. */
void connections_drain(struct sandbox *sandbox);
/* May free the connection. */
void connection_run(struct connection *connection);
int connection_open_server(struct connection *connection, int fd);
void connection_close_server(struct connection *connection);
/* Frees the task that it replaces. */
void connection_set_task(struct connection *connection, struct connection_task *task);
/* Looks up the way to a new name, and drops a server that was reached for another. */
void connection_set_name(struct connection *connection, const char *name);
/* "NAME:PORT" or "ADDRESS:PORT", for the caller to free. */
NEVER_NULL char *connection_target(const struct connection *connection);
bool connection_is_late(const struct connection *connection);

/* These return true, for a phase to return in turn. */
bool connection_enter(struct connection *connection, connection_phase *phase);
/* The same, and the phase is late once the time for a handshake has passed. */
bool connection_enter_briefly(struct connection *connection, connection_phase *phase);
/* Sends the client what is waiting, and closes. */
bool connection_finish(struct connection *connection);
