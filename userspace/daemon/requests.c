/* Who may ask for what, and the answers. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "daemon/admit.h"
#include "daemon/ceilings.h"
#include "daemon/denials.h"
#include "daemon/exchange.h"
#include "daemon/lifecycle.h"
#include "daemon/names.h"
#include "daemon/reload.h"
#include "util/text.h"

enum role {
	ROLE_INSIDE,
	ROLE_USER,
	ROLE_ROOT,
};

static void exchange_done(struct exchange *exchange)
{
	control_request_done(&exchange->request);
	json_decref(exchange->reply);
	close_fd(&exchange->reply_fd);
}

static bool may_see(const struct connection *connection, const struct sandbox *sandbox)
{
	return connection->uid == 0 || connection->uid == sandbox->owner;
}

static int find_own(struct exchange *exchange, struct sandbox **ret)
{
	const char *name = exchange->request.name;

	*ret = sandbox_by_handle(exchange->daemon, exchange->connection->inside);
	if (*ret && (!name || text_equal(name, (*ret)->name) || text_equal(name, (*ret)->id)))
		return 0;
	return fail(&exchange->error, -ENOENT, "from inside a sandbox, no other can be shown");
}

int exchange_sandbox(struct exchange *exchange, struct sandbox **ret)
{
	if (exchange->connection->inside)
		return find_own(exchange, ret);
	return sandbox_find(exchange->daemon, exchange->connection->uid,
			    exchange->request.name ?: "", ret, &exchange->error);
}

void exchange_finish(struct connection *waiter, json_t *reply)
{
	const bool has_turn = waiter->phase == PHASE_ANSWERING;

	waiter->awaited = 0;
	waiter->phase = PHASE_CLOSING;
	connection_reply(waiter, reply, -1);
	if (!has_turn)
		connection_advance(waiter);
}

static int handle_status(struct exchange *exchange)
{
	struct daemon *daemon = exchange->daemon;
	const bool enforcing = prove_enforcement(daemon, &exchange->error) == 0;
	AUTO_FREE char *log_problem = daemon->log.failure
					      ? xasprintf("cannot write %s: %s", daemon->log.path,
							  strerror(-daemon->log.failure))
					      : NULL;
	int count = 0;

	host_policy_describe(daemon, exchange->reply);
	json_object_set_new(exchange->reply, "gateway", json_boolean(names_are_served(daemon)));
	FOR_EACH_SANDBOX(sandbox, daemon)
		count += may_see(exchange->connection, sandbox);
	if (exchange->connection->uid == 0)
		json_object_set_new(
			exchange->reply, "log_anchor",
			json_sprintf("%lld:%s", daemon->log.written.seq, daemon->log.written.hash));
	return json_object_update_new(
		exchange->reply,
		json_pack("{s:s,s:i,s:b,s:o,s:o,s:i}", "version", CGFENCE_VERSION, "pid", getpid(),
			  "enforcing", enforcing, "problem",
			  json_from_bytes(enforcing ? NULL : exchange->error.text), "log_problem",
			  json_from_bytes(log_problem), "sandboxes", count));
}

static int handle_start(struct exchange *exchange)
{
	struct connection *connection = exchange->connection;
	struct sandbox *sandbox, *inside = sandbox_by_handle(exchange->daemon, connection->inside);

	if (connection->inside && !inside)
		return fail(&exchange->error, -ENOENT, "the daemon has no record of this sandbox");
	const int result =
		(inside ? 0 : ceilings_for_request(exchange, connection->uid))
			?: admit_child(exchange->daemon, &exchange->request,
				       (struct caller){ connection->uid, connection->pid, inside,
							connection },
				       connection->received_fd, &sandbox, &exchange->error);

	if (result != 0)
		return result;
	AUTO_FREE char *authority = names_authority(sandbox);
	if (authority)
		json_object_set_new(exchange->reply, "authority", json_string(authority));
	exchange->reply_fd = openat(sandbox->cgroup, "cgroup.kill", O_WRONLY | O_CLOEXEC);
	json_object_set_new(exchange->reply, "seq", json_integer(exchange->daemon->log.seq));
	return json_object_set_new(exchange->reply, "sandbox", sandbox_describe(sandbox));
}

static int handle_attach(struct exchange *exchange)
{
	struct sandbox *sandbox;

	return ceilings_for_request(exchange, exchange->request.owner) ?: admit_cgroup(exchange->daemon, &exchange->request, exchange->connection->received_fd,
			    &sandbox, &exchange->error)
		       ?: json_object_set_new(exchange->reply, "sandbox",
					      sandbox_describe(sandbox));
}

static int handle_detach(struct exchange *exchange)
{
	struct sandbox *sandbox;
	const int result = exchange_sandbox(exchange, &sandbox);

	return result ?: sandbox_detach(sandbox, &exchange->error);
}

void answer_stops(const struct sandbox *sandbox, bool ended)
{
	for (struct connection *waiter = TAILQ_FIRST(&sandbox->daemon->connections), *next; waiter;
	     waiter = next) {
		next = TAILQ_NEXT(waiter, link);
		if (waiter->awaited == sandbox->handle)
			exchange_finish(waiter, json_pack("{s:b,s:b}", "ok", true, "ended", ended));
	}
}

/* What root has attached stays attached, or its owner could free whatever starts there next. */
static int handle_stop(struct exchange *exchange)
{
	struct connection *connection = exchange->connection;
	struct sandbox *sandbox;
	const int result = exchange_sandbox(exchange, &sandbox);

	if (result < 0)
		return result;
	json_decref(TAKE(exchange->reply));
	connection->awaited = sandbox->handle;
	sandbox_kill(sandbox, !sandbox->attached || connection->uid == 0);
	if (connection->awaited)
		connection->phase = PHASE_AWAITING;
	return 0;
}

static int handle_list(struct exchange *exchange)
{
	json_t *list = json_array();

	FOR_EACH_SANDBOX(sandbox, exchange->daemon)
		if (may_see(exchange->connection, sandbox))
			json_array_append_new(list, sandbox_describe(sandbox));
	return json_object_set_new(exchange->reply, "sandboxes", list);
}

static int handle_show(struct exchange *exchange)
{
	json_t *grants = json_array();
	struct sandbox *sandbox;
	const int result = exchange_sandbox(exchange, &sandbox);

	json_object_set_new(exchange->reply, "grants", grants);
	if (result < 0)
		return result;
	json_object_set_new(exchange->reply, "sandbox", sandbox_describe(sandbox));
	json_object_set_new(exchange->reply, "policy", policy_to_json(&sandbox->effective));
	json_object_set_new(exchange->reply, "ceilings",
			    ceilings_to_json(&sandbox_top(sandbox)->ceilings));
	FOR_EACH(grant, &sandbox->grants)
		json_array_append_new(grants, grant_describe(grant));
	/* The request holds the values of variables, which the sandbox may not have been given. */
	if (!exchange->connection->inside)
		json_object_set_new(exchange->reply, "request",
				    policy_request_to_json(&sandbox->source));
	return 0;
}

/* From inside: its own events, or those of a child that it has started. */
static int confine_filter(struct exchange *exchange, struct event_filter *filter)
{
	const struct sandbox *own =
		sandbox_by_handle(exchange->daemon, exchange->connection->inside);

	if (!own)
		return fail(&exchange->error, -ENOENT, "the daemon has no record of this sandbox");
	filter->viewer = own->owner;
	filter->by_id = true;
	if (filter->sandbox && strlist_has(&own->children, filter->sandbox))
		return 0;
	if (filter->sandbox && !text_equal(filter->sandbox, own->name) &&
	    !text_equal(filter->sandbox, own->id))
		return fail(&exchange->error, -ENOENT,
			    "from inside a sandbox, no other can be shown");
	free(filter->sandbox);
	filter->sandbox = xstrdup(own->id);
	return 0;
}

static int handle_events(struct exchange *exchange)
{
	struct connection *connection = exchange->connection;
	struct control_request *request = &exchange->request;

	/* What was refused before the question belongs in the answer. */
	denials_drain(exchange->daemon);
	FOR_EACH_SANDBOX(sandbox, exchange->daemon)
		if (!request->follow && (connection->inside ? sandbox->handle == connection->inside
							    : may_see(connection, sandbox)))
			denials_settle(sandbox, false);
	connection->filter = (struct event_filter){ .viewer = connection->uid,
						    .sandbox = TAKE(request->name),
						    .since = TAKE(request->since),
						    .after = request->after };
	if (connection->inside && confine_filter(exchange, &connection->filter) < 0)
		return -ENOENT;
	connection->follow = request->follow;
	connection->phase = PHASE_REPLAYING;
	const struct sandbox *own = sandbox_by_handle(exchange->daemon, connection->inside);
	replay_start(&connection->replay, &exchange->daemon->log, request->after,
		     connection->filter.since
			     ?: own ? own->started
				    : NULL);
	return json_object_set_new(exchange->reply, "seq", json_integer(exchange->daemon->log.seq));
}

static int handle_unload(struct exchange *exchange)
{
	struct daemon *daemon = exchange->daemon;

	FOR_EACH_SANDBOX(sandbox, daemon)
		return fail(&exchange->error, -EBUSY,
			    "sandbox %s is running, and would go free. Stop or detach every "
			    "sandbox first",
			    sandbox->name);
	publish_health(daemon, NULL, false,
		       "cgfence was unloaded. Nothing is enforced until cgfenced starts again.");
	kernel_unpin();
	return sd_event_exit(daemon->loop, 0);
}

static const struct {
	enum role role;
	int (*handle)(struct exchange *exchange);
} handlers[REQUEST_OP_COUNT] = {
	[REQUEST_STATUS] = { ROLE_USER, handle_status },
	[REQUEST_START] = { ROLE_INSIDE, handle_start },
	[REQUEST_ATTACH] = { ROLE_ROOT, handle_attach },
	[REQUEST_DETACH] = { ROLE_ROOT, handle_detach },
	[REQUEST_STOP] = { ROLE_USER, handle_stop },
	[REQUEST_LIST] = { ROLE_USER, handle_list },
	[REQUEST_SHOW] = { ROLE_INSIDE, handle_show },
	[REQUEST_UPDATE] = { ROLE_USER, handle_update },
	[REQUEST_EVENTS] = { ROLE_INSIDE, handle_events },
	[REQUEST_ALLOW] = { ROLE_USER, handle_allow },
	[REQUEST_REVOKE] = { ROLE_USER, handle_revoke },
	[REQUEST_REQUEST] = { ROLE_INSIDE, handle_request },
	[REQUEST_REFUSE] = { ROLE_USER, handle_refuse },
	[REQUEST_UNLOAD] = { ROLE_ROOT, handle_unload },
	[REQUEST_RELOAD] = { ROLE_USER, handle_reload },
};

static int dispatch(struct exchange *exchange)
{
	const struct connection *connection = exchange->connection;
	const enum role role = connection->inside     ? ROLE_INSIDE
			       : connection->uid == 0 ? ROLE_ROOT
						      : ROLE_USER;

	if (role >= handlers[exchange->request.op].role)
		return handlers[exchange->request.op].handle(exchange);
	return fail(&exchange->error, -EACCES, "%s",
		    role == ROLE_INSIDE ? "that cannot be done from inside a sandbox"
					: "only root may do that. Use sudo");
}

void answer_request(struct connection *connection)
{
	AUTO(exchange_done)
	struct exchange exchange = { .daemon = connection->daemon,
				     .connection = connection,
				     .reply = json_pack("{s:b}", "ok", true),
				     .reply_fd = -1 };
	int result =
		control_request_parse(buffer_text(&connection->input), connection->input.length,
				      &exchange.request, &exchange.error);

	result = result ?: dispatch(&exchange);
	if (result == -EINPROGRESS) {
		connection->phase = PHASE_DEFERRED;
		connection->was_deferred = true;
		return;
	}
	buffer_done(&connection->input);
	if (result < 0)
		connection_reply(connection, control_refusal(result, &exchange.error), -1);
	else if (exchange.reply)
		connection_reply(connection, TAKE(exchange.reply), exchange.reply_fd);
	if (connection->phase == PHASE_ANSWERING)
		connection->phase = PHASE_CLOSING;
}
