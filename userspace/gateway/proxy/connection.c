#include "gateway/proxy/connection.h"

#include <string.h>

#include "base/deadline.h"
#include "base/text.h"
#include "gateway/proxy/peer.h"
#include "ip/address.h"

#define ROUNDS_PER_TURN 8
#define LINGER_MS 5000
/* How long a connection is still before its client is looked for, and between looks. */
#define PEER_CHECK_MS 1000
/* The silence that is borne where the client may have gone, or has left bytes to deliver. */
#define PEER_SILENCE_MS 60000

static void wake(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct connection *connection = context, *part;

	if (fd == connection->client.fd)
		channel_wake(&connection->client);
	else if (fd >= 0)
		channel_wake(&connection->server);
	TAILQ_FOREACH(part, &connection->parts, fellows)
		if (fd == part->server.fd)
			channel_wake(&part->server);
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
	TAILQ_INIT(&connection->parts);
	LIST_INSERT_HEAD(&sandbox->connections, connection, siblings);
	sandbox->quota->used[QUOTA_CONNECTIONS]++;
	sandbox->gateway->connection_count++;
	if (channel_open(&connection->client, fd, base, wake, connection) == 0 && connection->timer)
		return connection;
	connection_free(connection);
	return NULL;
}

/* Each part may have a socket, so each counts as one of the user's connections. */
struct connection *connection_add_part(struct connection *whole, enum connection_kind kind)
{
	struct connection *part = xcalloc(1, sizeof(*part));

	*part = (struct connection){
		.sandbox = whole->sandbox,
		.port = whole->port,
		.orig_dst = whole->orig_dst,
		.kind = kind,
		.whole = whole,
		.name = xstrdup(whole->name),
		.route = whole->route,
		.deadline = DEADLINE_NEVER,
		.alarm = DEADLINE_NEVER,
	};
	memcpy(part->address, whole->address, sizeof(part->address));
	TAILQ_INSERT_TAIL(&whole->parts, part, fellows);
	whole->sandbox->quota->used[QUOTA_STREAMS] += kind != PART_SHARED_SERVER;
	whole->sandbox->gateway->connection_count++;
	return part;
}

static void free_parts(struct connection *whole)
{
	for (struct connection *part = TAILQ_FIRST(&whole->parts), *next; part; part = next) {
		next = TAILQ_NEXT(part, fellows);
		connection_free(part);
	}
}

void connection_free(struct connection *connection)
{
	struct sandbox *sandbox = connection->sandbox;

	free_parts(connection);
	connection_set_task(connection, NULL);
	connection_close_server(connection);
	channel_close(&connection->client);
	if (connection->timer)
		event_free(connection->timer);
	if (connection->whole) {
		TAILQ_REMOVE(&connection->whole->parts, connection, fellows);
		sandbox->quota->used[QUOTA_STREAMS] -= connection->kind != PART_SHARED_SERVER;
	} else {
		LIST_REMOVE(connection, siblings);
		sandbox->quota->used[QUOTA_CONNECTIONS]--;
	}
	sandbox->gateway->connection_count--;
	gateway_plan_exit(sandbox->gateway);
	free(connection->name);
	free(connection);
}

static int run_rounds(struct connection *connection);

static int64_t drain_deadline_of(const struct connection *connection)
{
	const struct gateway *gateway = connection->sandbox->gateway;

	return gateway->is_draining && connection->is_undecided ? gateway->drain_deadline
								: DEADLINE_NEVER;
}

static bool run_parts(struct connection *whole)
{
	bool moved = false;

	for (struct connection *part = TAILQ_FIRST(&whole->parts), *next; part; part = next) {
		if ((part->kind == PART_STREAM && !channel_is_open(&part->client)) ||
		    !deadline_left(drain_deadline_of(part)))
			part->phase = NULL;
		moved |= run_rounds(part) || !part->phase;
		next = TAILQ_NEXT(part, fellows);
		if (!part->phase)
			connection_free(part);
	}
	return moved;
}

static bool run_round(struct connection *connection)
{
	bool moved = connection->phase(connection);

	moved |= run_parts(connection);
	moved |= channel_flush(&connection->server);
	moved |= channel_flush(&connection->client);
	return moved;
}

static int run_rounds(struct connection *connection)
{
	int rounds = 0;

	while (connection->phase && rounds < ROUNDS_PER_TURN && run_round(connection))
		rounds++;
	return rounds;
}

static int64_t next_run_of(const struct connection *connection)
{
	int64_t next = deadline_earlier(connection->deadline, connection->alarm);
	const struct connection *part;

	TAILQ_FOREACH(part, &connection->parts, fellows)
		next = deadline_earlier(next, next_run_of(part));
	return deadline_earlier(next, drain_deadline_of(connection));
}

/* When to give the connection up. `*next_check` is set if this should be asked again sooner. */
static int64_t expiry_of(const struct connection *connection, int64_t *next_check)
{
	const struct gateway *gateway = connection->sandbox->gateway;
	const int64_t since = connection->last_progress;
	const int64_t expiry = deadline_earlier(since + gateway->settings.silence_ms,
						drain_deadline_of(connection));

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
	const int rounds = run_rounds(connection);

	if (rounds)
		connection->last_progress = deadline_in(0);

	const int64_t expiry = expiry_of(connection, &next);
	if (!connection->phase || !deadline_left(expiry)) {
		connection_free(connection);
		return;
	}
	next = deadline_earlier(next, expiry);
	next = deadline_earlier(next, next_run_of(connection));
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

/* Its events go to the whole, so the parts can hand a server to each other. */
int connection_open_server(struct connection *connection, int fd)
{
	const int result = channel_open(&connection->server, fd, connection->sandbox->gateway->base,
					wake, connection->whole ?: connection);

	if (result == 0)
		channel_keep_alive(&connection->server);
	return result;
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

char *connection_target(const struct connection *connection)
{
	if (connection->name)
		return xasprintf("%s:%u", connection->name, connection->port);
	return endpoint_format(connection->address, connection->port);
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
	free_parts(connection);
	connection_close_server(connection);
	connection_set_task(connection, NULL);
	connection->is_undecided = false;
	connection->client.ending = true;
	return connection_enter(connection, linger);
}
