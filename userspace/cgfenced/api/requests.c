/* Who may ask for what, and the answers. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfenced/api/admit.h"
#include "cgfenced/api/call.h"
#include "cgfenced/enforce/denials.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/fleet/ceilings.h"
#include "cgfenced/fleet/reload.h"
#include "cgfenced/net/names.h"

enum role {
	ROLE_INSIDE,
	ROLE_USER,
	ROLE_ROOT,
};

static void call_done(struct call *call)
{
	control_request_done(&call->request);
	json_decref(call->reply);
	close_fd(&call->reply_fd);
}

static bool may_see(const struct connection *connection, const struct sandbox *sandbox)
{
	return connection->uid == 0 || connection->uid == sandbox->owner;
}

static int find_own(struct call *call, struct sandbox **ret)
{
	const char *name = call->request.name;

	*ret = sandbox_by_handle(call->daemon, call->connection->inside);
	if (*ret && (!name || text_equal(name, (*ret)->name) || text_equal(name, (*ret)->id)))
		return 0;
	return fail(&call->error, -ENOENT, "from inside a sandbox, no other can be shown");
}

int call_sandbox(struct call *call, struct sandbox **ret)
{
	if (call->connection->inside)
		return find_own(call, ret);
	return sandbox_find(call->daemon, call->connection->uid, call->request.name ?: "", ret,
			    &call->error);
}

void call_finish(struct connection *waiter, json_t *reply)
{
	const bool has_turn = waiter->phase == PHASE_ANSWERING;

	waiter->awaited = 0;
	waiter->phase = PHASE_CLOSING;
	connection_reply(waiter, reply, -1);
	if (!has_turn)
		connection_advance(waiter);
}

static int handle_status(struct call *call)
{
	struct daemon *daemon = call->daemon;
	const bool enforcing = prove_enforcement(daemon, &call->error) == 0;
	AUTO_FREE char *log_problem = daemon->log.failure
					      ? xasprintf("cannot write %s: %s", daemon->log.path,
							  strerror(-daemon->log.failure))
					      : NULL;
	int count = 0;

	host_policy_describe(daemon, call->reply);
	json_object_set_new(call->reply, "gateway", json_boolean(names_are_served(daemon)));
	FOR_EACH_SANDBOX(sandbox, daemon)
		count += may_see(call->connection, sandbox);
	if (call->connection->uid == 0)
		json_object_set_new(
			call->reply, "log_anchor",
			json_sprintf("%lld:%s", daemon->log.written.seq, daemon->log.written.hash));
	return json_object_update_new(
		call->reply,
		json_pack("{s:s,s:i,s:b,s:o,s:o,s:i}", "version", CGFENCE_VERSION, "pid", getpid(),
			  "enforcing", enforcing, "problem",
			  json_from_bytes(enforcing ? NULL : call->error.text), "log_problem",
			  json_from_bytes(log_problem), "sandboxes", count));
}

static int handle_start(struct call *call)
{
	struct connection *connection = call->connection;
	struct sandbox *sandbox, *inside = sandbox_by_handle(call->daemon, connection->inside);

	if (connection->inside && !inside)
		return fail(&call->error, -ENOENT, "the daemon has no record of this sandbox");
	const int result = (inside ? 0 : ceilings_for_request(call, connection->uid))
				   ?: admit_child(call->daemon, &call->request,
						  (struct caller){ connection->uid, connection->pid,
								   inside, connection },
						  connection->received_fd, &sandbox, &call->error);

	if (result != 0)
		return result;
	AUTO_FREE char *authority = names_authority(sandbox);
	if (authority)
		json_object_set_new(call->reply, "authority", json_string(authority));
	call->reply_fd = openat(sandbox->cgroup, "cgroup.kill", O_WRONLY | O_CLOEXEC);
	json_object_set_new(call->reply, "seq", json_integer(call->daemon->log.seq));
	return json_object_set_new(call->reply, "sandbox", sandbox_describe(sandbox));
}

static int handle_attach(struct call *call)
{
	struct sandbox *sandbox;

	return ceilings_for_request(call, call->request.owner) ?: admit_cgroup(call->daemon, &call->request, call->connection->received_fd,
			    &sandbox, &call->error)
		       ?: json_object_set_new(call->reply, "sandbox",
					      sandbox_describe(sandbox));
}

static int handle_detach(struct call *call)
{
	struct sandbox *sandbox;
	const int result = call_sandbox(call, &sandbox);

	return result ?: sandbox_detach(sandbox, &call->error);
}

void answer_stops(const struct sandbox *sandbox, bool ended)
{
	for (struct connection *waiter = TAILQ_FIRST(&sandbox->daemon->connections), *next; waiter;
	     waiter = next) {
		next = TAILQ_NEXT(waiter, link);
		if (waiter->awaited == sandbox->handle)
			call_finish(waiter, json_pack("{s:b,s:b}", "ok", true, "ended", ended));
	}
}

/* What root has attached stays attached, or its owner could free whatever starts there next. */
static int handle_stop(struct call *call)
{
	struct connection *connection = call->connection;
	struct sandbox *sandbox;
	const int result = call_sandbox(call, &sandbox);

	if (result < 0)
		return result;
	json_decref(TAKE(call->reply));
	connection->awaited = sandbox->handle;
	sandbox_kill(sandbox, !sandbox->attached || connection->uid == 0);
	if (connection->awaited)
		connection->phase = PHASE_AWAITING;
	return 0;
}

static int handle_list(struct call *call)
{
	json_t *list = json_array();

	FOR_EACH_SANDBOX(sandbox, call->daemon)
		if (may_see(call->connection, sandbox))
			json_array_append_new(list, sandbox_describe(sandbox));
	return json_object_set_new(call->reply, "sandboxes", list);
}

static int handle_show(struct call *call)
{
	json_t *grants = json_array();
	struct sandbox *sandbox;
	const int result = call_sandbox(call, &sandbox);

	json_object_set_new(call->reply, "grants", grants);
	if (result < 0)
		return result;
	json_object_set_new(call->reply, "sandbox", sandbox_describe(sandbox));
	json_object_set_new(call->reply, "policy", policy_to_json(&sandbox->effective));
	json_object_set_new(call->reply, "ceilings",
			    ceilings_to_json(&sandbox_top(sandbox)->ceilings));
	FOR_EACH(grant, &sandbox->grants)
		json_array_append_new(grants, grant_describe(grant));
	/* The request holds the values of variables, which the sandbox may not have been given. */
	if (!call->connection->inside)
		json_object_set_new(call->reply, "request",
				    policy_request_to_json(&sandbox->source));
	return 0;
}

/* From inside: its own events, or those of a child that it has started. */
static int confine_filter(struct call *call, struct event_filter *filter)
{
	const struct sandbox *own = sandbox_by_handle(call->daemon, call->connection->inside);

	if (!own)
		return fail(&call->error, -ENOENT, "the daemon has no record of this sandbox");
	filter->viewer = own->owner;
	filter->by_id = true;
	if (filter->sandbox && strlist_has(&own->children, filter->sandbox))
		return 0;
	if (filter->sandbox && !text_equal(filter->sandbox, own->name) &&
	    !text_equal(filter->sandbox, own->id))
		return fail(&call->error, -ENOENT, "from inside a sandbox, no other can be shown");
	free(filter->sandbox);
	filter->sandbox = xstrdup(own->id);
	return 0;
}

static int handle_events(struct call *call)
{
	struct connection *connection = call->connection;
	struct control_request *request = &call->request;

	/* What was refused before the question belongs in the answer. */
	denials_drain(call->daemon);
	FOR_EACH_SANDBOX(sandbox, call->daemon)
		if (!request->follow && (connection->inside ? sandbox->handle == connection->inside
							    : may_see(connection, sandbox)))
			denials_flush(sandbox, false);
	connection->filter = (struct event_filter){ .viewer = connection->uid,
						    .sandbox = TAKE(request->name),
						    .since = TAKE(request->since),
						    .after = request->after };
	if (connection->inside && confine_filter(call, &connection->filter) < 0)
		return -ENOENT;
	connection->follow = request->follow;
	connection->phase = PHASE_REPLAYING;
	const struct sandbox *own = sandbox_by_handle(call->daemon, connection->inside);
	replay_start(&connection->replay, &call->daemon->log, request->after,
		     connection->filter.since
			     ?: own ? own->started
				    : NULL);
	return json_object_set_new(call->reply, "seq", json_integer(call->daemon->log.seq));
}

static int handle_unload(struct call *call)
{
	struct daemon *daemon = call->daemon;

	FOR_EACH_SANDBOX(sandbox, daemon)
		return fail(&call->error, -EBUSY,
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
	int (*handle)(struct call *call);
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

static int dispatch(struct call *call)
{
	const struct connection *connection = call->connection;
	const enum role role = connection->inside     ? ROLE_INSIDE
			       : connection->uid == 0 ? ROLE_ROOT
						      : ROLE_USER;

	if (role >= handlers[call->request.op].role)
		return handlers[call->request.op].handle(call);
	return fail(&call->error, -EACCES, "%s",
		    role == ROLE_INSIDE ? "that cannot be done from inside a sandbox"
					: "only root may do that. Use sudo");
}

void answer_request(struct connection *connection)
{
	AUTO(call_done)
	struct call call = { .daemon = connection->daemon,
			     .connection = connection,
			     .reply = json_pack("{s:b}", "ok", true),
			     .reply_fd = -1 };
	int result = control_request_parse(buffer_text(&connection->input),
					   connection->input.length, &call.request, &call.error);

	result = result ?: dispatch(&call);
	if (result == -EINPROGRESS) {
		connection->phase = PHASE_DEFERRED;
		connection->was_deferred = true;
		return;
	}
	buffer_done(&connection->input);
	if (result < 0)
		connection_reply(connection, control_refusal(result, &call.error), -1);
	else if (call.reply)
		connection_reply(connection, TAKE(call.reply), call.reply_fd);
	if (connection->phase == PHASE_ANSWERING)
		connection->phase = PHASE_CLOSING;
}
