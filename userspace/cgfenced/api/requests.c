/* Who may ask for what, and the plainer answers. */
#include <errno.h>
#include <unistd.h>

#include "cgfenced/api/handlers.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/enforce/update.h"
#include "cgfenced/fleet/ceilings.h"
#include "cgfenced/fleet/fleet.h"
#include "cgfenced/fleet/status.h"

enum role {
	ROLE_INSIDE,
	ROLE_USER,
	ROLE_ROOT,
};

static int handle_status(struct call *call)
{
	return json_object_update_new(call->reply,
				      fleet_status(call->daemon, call->connection->uid));
}

static int handle_detach(struct call *call)
{
	struct sandbox *sandbox;

	if (call->was_deferred)
		return sandbox_by_handle(call->daemon, (uint32_t)call->awaited) ? -EINPROGRESS : 0;
	const int result = call_sandbox(call, &sandbox) ?: sandbox_detach(sandbox, &call->error);
	call->awaited = result < 0 ? 0 : sandbox->handle;
	return result ?: -EINPROGRESS;
}

/* What root has attached stays attached, or its owner could free whatever starts there next. */
static int handle_stop(struct call *call)
{
	struct sandbox *sandbox = sandbox_by_handle(call->daemon, (uint32_t)call->awaited);

	if (call->was_deferred && sandbox && (sandbox->ending || !sandbox->is_empty))
		return -EINPROGRESS;
	if (call->was_deferred)
		return json_object_set_new(call->reply, "ended", json_boolean(!sandbox));
	RETURN_ON_ERROR(call_sandbox(call, &sandbox));
	call->awaited = sandbox->handle;
	sandbox_kill(sandbox, !sandbox->attached || call->connection->uid == 0);
	return -EINPROGRESS;
}

/* One that an earlier release started has no digest until its table is compiled again. */
static bool is_described(const struct sandbox *sandbox)
{
	return sandbox->rules.digest[0] || sandbox->updates.mounts_version || sandbox->ending;
}

static int handle_list(struct call *call)
{
	json_t *list = json_array();

	json_object_set_new(call->reply, "sandboxes", list);
	FOR_EACH_SANDBOX(sandbox, call->daemon) {
		if (!call_may_see(call, sandbox))
			continue;
		if (!is_described(sandbox))
			return -EINPROGRESS;
		json_array_append_new(list, sandbox_describe(sandbox));
	}
	return 0;
}

static int handle_show(struct call *call)
{
	struct sandbox *sandbox;
	const int result = call_sandbox(call, &sandbox);

	if (result < 0 || !is_described(sandbox))
		return result ?: -EINPROGRESS;
	json_t *grants = json_array();
	FOR_EACH(grant, &sandbox->rules.grants)
		json_array_append_new(grants, grant_describe(grant));
	/* The spec holds the values of variables, which the sandbox may not have been given. */
	AUTO_BUFFER struct buffer line = json_line_from(json_pack(
		"{sb so so sO*}", "ok", true, "sandbox", sandbox_describe(sandbox), "grants",
		grants, "request", call->connection->inside ? NULL : sandbox->spec));
	json_line_add(&line, "policy", effective_text_of(sandbox));
	json_line_add(&line, "ceilings", ceilings_of(sandbox)->text ?: "[]");
	buffer_add(&call->connection->output, line.data, line.length);
	json_decref(TAKE(call->reply));
	return 0;
}

static int handle_unload(struct call *call)
{
	struct daemon *daemon = call->daemon;

	FOR_EACH_SANDBOX(sandbox, daemon)
		return sandbox->how_ended ? -EINPROGRESS
					  : fail(&call->error, -EBUSY,
						 "sandbox %s is running, and would go free. Stop "
						 "or detach every sandbox first",
						 sandbox->name);
	publish_health(daemon, NULL, false,
		       "cgfence was unloaded. Nothing is enforced until cgfenced starts again.");
	kernel_unpin();
	daemon->is_stopping = true;
	return 0;
}

/* Answers once all of it is in force. Other users have only the ceiling's file read. */
static int handle_reload(struct call *call)
{
	struct daemon *daemon = call->daemon;
	const bool is_root = call->connection->uid == 0;

	if (!call->was_deferred && is_root)
		fleet_reload(daemon);
	else if (!call->was_deferred)
		ceilings_notice_file(daemon);
	if (ceilings_are_changing(daemon) || (is_root && fleet_is_reloading(daemon)))
		return -EINPROGRESS;
	return handle_status(call);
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
	[REQUEST_UPDATE] = { ROLE_USER, handle_change },
	[REQUEST_EVENTS] = { ROLE_INSIDE, handle_events },
	[REQUEST_ALLOW] = { ROLE_USER, handle_change },
	[REQUEST_REVOKE] = { ROLE_USER, handle_change },
	[REQUEST_REQUEST] = { ROLE_INSIDE, handle_request },
	[REQUEST_REFUSE] = { ROLE_USER, handle_refuse },
	[REQUEST_UNLOAD] = { ROLE_ROOT, handle_unload },
	[REQUEST_RELOAD] = { ROLE_USER, handle_reload },
	[REQUEST_SIGN] = { ROLE_INSIDE, handle_sign },
	[REQUEST_CONTAIN] = { ROLE_USER, handle_attach },
};

static int check_role(struct call *call)
{
	const enum role needed = handlers[call->request.op].role;

	if (call->connection->inside && needed != ROLE_INSIDE)
		return fail(&call->error, -EACCES, "that cannot be done from inside a sandbox");
	if (call->connection->uid != 0 && needed == ROLE_ROOT)
		return fail(&call->error, -EACCES, "only root may do that. Use sudo");
	return 0;
}

static int open_call(struct connection *connection)
{
	struct call *call = connection->call = xcalloc(1, sizeof(*call));

	*call = (struct call){ connection->daemon, connection,
			       .reply = json_pack("{sb}", "ok", true), .reply_fd = -1 };
	const int result =
		control_request_parse(buffer_text(&connection->input), connection->input.length,
				      &call->request, &call->error);
	connection->call_bytes = connection->input.length;
	buffer_done(&connection->input);
	return result ?: check_role(call);
}

/* A change goes on without its caller. */
void requests_drop(struct connection *connection)
{
	AUTO_FREE struct call *call = TAKE(connection->call);

	connection->call_bytes = 0;
	if (!call)
		return;
	if (call->change)
		call->change->done = NULL;
	job_cancel(&call->job);
	admission_free(call->admission);
	control_request_done(&call->request);
	json_decref(call->reply);
	close_fd(&call->reply_fd);
	free(call->request_id);
}

void requests_answer(struct connection *connection)
{
	int result = connection->call ? 0 : open_call(connection);
	struct call *call = connection->call;

	if (result == 0)
		result = handlers[call->request.op].handle(call);
	if (result == -EINPROGRESS) {
		connection->phase = PHASE_DEFERRED;
		call->was_deferred = true;
		return;
	}
	if (result < 0)
		connection_reply(connection, control_refusal(result, &call->error), -1);
	else if (call->reply)
		connection_reply(connection, TAKE(call->reply), call->reply_fd);
	if (connection->phase == PHASE_ANSWERING)
		connection->phase = PHASE_CLOSING;
	if (connection->phase != PHASE_AWAITING)
		requests_drop(connection);
}
