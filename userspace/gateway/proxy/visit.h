/*
 * One connection from a sandbox, and the one to a server that it leads to. It goes through phases:
 * whenever a socket or the clock stirs, the present phase runs until it makes no more progress.
 */
#pragma once

#include "gateway/tenant.h"
#include "gateway/tls/channel.h"

struct visit;

/* Does what can be done without waiting, and says whether that was anything. */
typedef bool visit_phase(struct visit *visit);

/* What a phase keeps between runs. It is the first member of the phase's own struct. */
struct visit_task {
	void (*free)(struct visit *visit, struct visit_task *task);
};

struct visit {
	LIST_ENTRY(visit) siblings;
	struct tenant *tenant;
	uint8_t address[16];
	uint16_t port;
	uint64_t peer;

	struct channel client, server;
	char *name; /* that the client last asked for, or NULL */
	enum gateway_route route;
	bool server_is_used; /* it has answered a request, and may have closed since */

	visit_phase *phase; /* NULL once all is over */
	struct visit_task *task, *dial;
	struct event *timer;
	int64_t deadline, last_progress;
	int64_t alarm; /* the phase also runs then */
};

/* Takes over `fd`. NULL if it cannot be watched. */
struct visit *visit_new(struct tenant *tenant, int fd, const uint8_t address[16], uint16_t port,
			uint64_t peer);
void visit_free(struct visit *visit);
/* May free the visit. */
void visit_run(struct visit *visit);
int visit_open_server(struct visit *visit, int fd);
void visit_close_server(struct visit *visit);
/* Frees the task that it replaces. */
void visit_set_task(struct visit *visit, struct visit_task *task);
/* Looks up the way to a new name, and drops a server that was reached for another. */
void visit_set_name(struct visit *visit, const char *name);
bool visit_is_late(const struct visit *visit);

/* These return true, for a phase to return in turn. */
bool visit_enter(struct visit *visit, visit_phase *phase);
/* The same, and the phase is late once the time for a greeting has passed. */
bool visit_enter_briefly(struct visit *visit, visit_phase *phase);
/* Sends the client what is waiting, and closes. */
bool visit_finish(struct visit *visit);
