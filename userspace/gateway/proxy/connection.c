#include "gateway/proxy/connection.h"

#include <string.h>

#include "base/deadline.h"
#include "base/text.h"
#include "gateway/proxy/peer.h"

#define ROUNDS_PER_TURN 8
#define LINGER_MS 5000
/* How long a connection is still before its client is looked for, and between looks. */
#define PEER_CHECK_MS 1000
/* The silence that is borne where the client may have gone, or has left bytes to deliver. */
#define PEER_SILENCE_MS 60000

static void wake(evutil_socket_t fd, short what, void *context)
{
	struct connection *connection = context;

	(void)what;
	if (fd == connection->client.fd)
		channel_wake(&connection->client);
	else if (fd >= 0)
		channel_wake(&connection->server);
	connection_run(connection);
}

struct connection *connection_new(struct sandbox *sandbox, int fd, const struct orig_dst *orig_dst)
{
	struct event_base *base = sandbox->gateway->base;
	struct connection *connection = xcalloc(1, sizeof(*connection));

	*connection = (struct connection){
		.sandbox = sandbox,
		.port = (uint16_t)orig_dst->destination.port,
		.orig_dst = *orig_dst,
		.is_undecided = true,
		.timer = evtimer_new(base, wake, connection),
		.last_progress = deadline_in(0),
		.alarm = DEADLINE_NEVER,
	};
	memcpy(connection->address, orig_dst->destination.address, sizeof(connection->address));
	LIST_INSERT_HEAD(&sandbox->connections, connection, siblings);
	sandbox->quota->used[QUOTA_CONNECTIONS]++;
	sandbox->gateway->connection_count++;
	if (channel_open(&connection->client, fd, base, wake, connection) == 0 && connection->timer)
		return connection;
	connection_free(connection);
	return NULL;
}

void connection_free(struct connection *connection)
{
	connection_set_task(connection, NULL);
	connection_close_server(connection);
	channel_close(&connection->client);
	if (connection->timer)
		event_free(connection->timer);
	LIST_REMOVE(connection, siblings);
	connection->sandbox->quota->used[QUOTA_CONNECTIONS]--;
	connection->sandbox->gateway->connection_count--;
	gateway_plan_exit(connection->sandbox->gateway);
	free(connection->name);
	free(connection);
}

static bool run_round(struct connection *connection)
{
	bool moved = connection->phase(connection);

	moved |= channel_flush(&connection->server);
	moved |= channel_flush(&connection->client);
	return moved;
}

/* When to give the connection up. `*next_check` is set if this should be asked again sooner. */
static int64_t expiry_of(const struct connection *connection, int64_t *next_check)
{
	const struct gateway *gateway = connection->sandbox->gateway;
	const int64_t since = connection->last_progress;
	int64_t expiry = since + gateway->settings.silence_ms;

	if (gateway->is_draining && connection->is_undecided)
		expiry = deadline_earlier(expiry, gateway->drain_deadline);
	/* All that the client sent has been read, so its going will be an event. */
	if (connection->client.read_stalled && !connection->client.ended)
		return expiry;
	*next_check = since + PEER_CHECK_MS;
	if (deadline_left(*next_check))
		return expiry;
	*next_check = deadline_in(PEER_CHECK_MS);

	const enum peer_state state = peer_state_of(connection->client.fd);
	const bool is_delivering = !connection->dial && connection->server.write_stalled;
	if (state == PEER_PRESENT)
		return expiry;
	if (state == PEER_GONE && !is_delivering)
		return since;
	return deadline_earlier(expiry, since + PEER_SILENCE_MS);
}

/* A busy connection goes on from a timer, so that the loop looks at every other socket first. */
void connection_run(struct connection *connection)
{
	int64_t next = DEADLINE_NEVER;
	int rounds = 0;

	while (connection->phase && rounds < ROUNDS_PER_TURN && run_round(connection))
		rounds++;
	if (rounds)
		connection->last_progress = deadline_in(0);

	const int64_t expiry = expiry_of(connection, &next);
	if (!connection->phase || !deadline_left(expiry)) {
		connection_free(connection);
		return;
	}
	next = deadline_earlier(next, expiry);
	next = deadline_earlier(next, connection->deadline);
	next = deadline_earlier(next, connection->alarm);
	const int wait = rounds == ROUNDS_PER_TURN ? 0 : deadline_left(next);

	evtimer_add(connection->timer, (&(struct timeval){ wait / 1000, wait % 1000 * 1000 }));
}

void connections_close(struct sandbox *sandbox)
{
	for (struct connection *each = LIST_FIRST(&sandbox->connections), *next; each;
	     each = next) {
		next = LIST_NEXT(each, siblings);
		connection_free(each);
	}
}

void connections_drain(struct sandbox *sandbox)
{
	for (struct connection *each = LIST_FIRST(&sandbox->connections), *next; each;
	     each = next) {
		next = LIST_NEXT(each, siblings);
		connection_run(each);
	}
}

int connection_open_server(struct connection *connection, int fd)
{
	return channel_open(&connection->server, fd, connection->sandbox->gateway->base, wake,
			    connection);
}

void connection_close_server(struct connection *connection)
{
	if (connection->dial)
		connection->dial->free(connection, connection->dial);
	connection->dial = NULL;
	connection->server_is_used = false;
	channel_close(&connection->server);
}

void connection_set_task(struct connection *connection, struct connection_task *task)
{
	if (connection->task)
		connection->task->free(connection, connection->task);
	connection->task = task;
}

/* The way is kept with the name, since a connection may outlast the answer that led to it. */
void connection_set_name(struct connection *connection, const char *name)
{
	const struct sandbox *sandbox = connection->sandbox;

	if (name && connection->name && text_equal(name, connection->name))
		return;
	if (name || connection->name)
		connection_close_server(connection);
	free(connection->name);
	connection->name = name ? xstrdup(name) : NULL;
	connection->route = name ? route_find(sandbox, connection->name, connection->address)
				 : ROUTE_UNRESOLVED;
}

bool connection_is_late(const struct connection *connection)
{
	return deadline_left(connection->deadline) == 0;
}

bool connection_enter(struct connection *connection, connection_phase *phase)
{
	connection->phase = phase;
	connection->deadline = DEADLINE_NEVER;
	return true;
}

bool connection_enter_briefly(struct connection *connection, connection_phase *phase)
{
	connection->phase = phase;
	connection->deadline = deadline_in(connection->sandbox->gateway->settings.handshake_ms);
	return true;
}

/* Closing on unread bytes would reset the connection, and the client could lose its answer. */
static bool linger(struct connection *connection)
{
	struct channel *client = &connection->client;
	const bool moved = channel_fill(client);

	buffer_done(&client->in);
	if (client->shut && connection->deadline == DEADLINE_NEVER)
		connection->deadline = deadline_in(LINGER_MS);
	if (client->shut && (client->ended || connection_is_late(connection)))
		return connection_enter(connection, NULL);
	return moved;
}

bool connection_finish(struct connection *connection)
{
	connection_close_server(connection);
	connection_set_task(connection, NULL);
	connection->is_undecided = false;
	connection->client.ending = true;
	return connection_enter(connection, linger);
}
