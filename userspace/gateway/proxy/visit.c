#include "gateway/proxy/visit.h"

#include <string.h>

#include "base/deadline.h"
#include "base/text.h"

#define ROUNDS_PER_TURN 8
#define LINGER_MS 5000

static void wake(evutil_socket_t fd, short what, void *context)
{
	struct visit *visit = context;

	(void)what;
	if (fd == visit->client.fd)
		channel_wake(&visit->client);
	else if (fd >= 0)
		channel_wake(&visit->server);
	visit_run(visit);
}

struct visit *visit_new(struct tenant *tenant, int fd, const uint8_t address[16], uint16_t port,
			uint64_t peer)
{
	struct event_base *base = tenant->gateway->base;
	struct visit *visit = xcalloc(1, sizeof(*visit));

	*visit = (struct visit){
		.tenant = tenant,
		.port = port,
		.peer = peer,
		.timer = evtimer_new(base, wake, visit),
		.last_progress = deadline_in(0),
		.alarm = DEADLINE_NEVER,
	};
	memcpy(visit->address, address, sizeof(visit->address));
	LIST_INSERT_HEAD(&tenant->visits, visit, siblings);
	tenant->visit_count++;
	tenant->gateway->visit_count++;
	if (channel_open(&visit->client, fd, base, wake, visit) == 0 && visit->timer)
		return visit;
	visit_free(visit);
	return NULL;
}

void visit_free(struct visit *visit)
{
	visit_set_task(visit, NULL);
	visit_close_server(visit);
	channel_close(&visit->client);
	if (visit->timer)
		event_free(visit->timer);
	LIST_REMOVE(visit, siblings);
	visit->tenant->visit_count--;
	visit->tenant->gateway->visit_count--;
	free(visit->name);
	free(visit);
}

static bool run_round(struct visit *visit)
{
	bool moved = visit->phase(visit);

	moved |= channel_flush(&visit->server);
	moved |= channel_flush(&visit->client);
	return moved;
}

/* A busy visit goes on from a timer, so that the loop looks at every other socket first. */
void visit_run(struct visit *visit)
{
	int rounds = 0;

	while (visit->phase && rounds < ROUNDS_PER_TURN && run_round(visit))
		rounds++;
	if (rounds)
		visit->last_progress = deadline_in(0);

	const int64_t silent = visit->last_progress + visit->tenant->gateway->settings.silence_ms;
	if (!visit->phase || !deadline_left(silent)) {
		visit_free(visit);
		return;
	}
	const int64_t next =
		deadline_earlier(silent, deadline_earlier(visit->deadline, visit->alarm));
	const int wait = rounds == ROUNDS_PER_TURN ? 0 : deadline_left(next);

	evtimer_add(visit->timer, (&(struct timeval){ wait / 1000, wait % 1000 * 1000 }));
}

int visit_open_server(struct visit *visit, int fd)
{
	return channel_open(&visit->server, fd, visit->tenant->gateway->base, wake, visit);
}

void visit_close_server(struct visit *visit)
{
	if (visit->dial)
		visit->dial->free(visit, visit->dial);
	visit->dial = NULL;
	visit->server_is_used = false;
	channel_close(&visit->server);
}

void visit_set_task(struct visit *visit, struct visit_task *task)
{
	if (visit->task)
		visit->task->free(visit, visit->task);
	visit->task = task;
}

/* The way is kept with the name, since a connection may outlast the answer that led to it. */
void visit_set_name(struct visit *visit, const char *name)
{
	const struct tenant *tenant = visit->tenant;

	if (name && visit->name && text_equal(name, visit->name))
		return;
	if (name || visit->name)
		visit_close_server(visit);
	free(visit->name);
	visit->name = name ? xstrdup(name) : NULL;
	visit->route = name ? tenant->hooks.route(tenant->context, visit->name, visit->address,
						  visit->port)
			    : GATEWAY_UNRESOLVED;
}

bool visit_is_late(const struct visit *visit)
{
	return deadline_left(visit->deadline) == 0;
}

bool visit_enter(struct visit *visit, visit_phase *phase)
{
	visit->phase = phase;
	visit->deadline = DEADLINE_NEVER;
	return true;
}

bool visit_enter_briefly(struct visit *visit, visit_phase *phase)
{
	visit->phase = phase;
	visit->deadline = deadline_in(visit->tenant->gateway->settings.greeting_ms);
	return true;
}

/* Closing on unread bytes would reset the connection, and the client could lose its answer. */
static bool linger(struct visit *visit)
{
	struct channel *client = &visit->client;
	const bool moved = channel_fill(client);

	buffer_done(&client->in);
	if (client->shut && visit->deadline == DEADLINE_NEVER)
		visit->deadline = deadline_in(LINGER_MS);
	if (client->shut && (client->ended || visit_is_late(visit)))
		return visit_enter(visit, NULL);
	return moved;
}

bool visit_finish(struct visit *visit)
{
	visit_close_server(visit);
	visit_set_task(visit, NULL);
	visit->client.ending = true;
	return visit_enter(visit, linger);
}
