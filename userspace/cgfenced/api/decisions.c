/* The requests by which a person changes what a sandbox may do, and by which a sandbox asks. */
#include <errno.h>

#include "base/text.h"
#include "cgfenced/api/handlers.h"
#include "cgfenced/core/events.h"
#include "cgfenced/core/quota.h"
#include "cgfenced/enforce/changes.h"

/* Answers the request with that id, and every other that asked for just what `grant` gives. */
static void answer_askers(struct daemon *daemon, uint32_t handle, const char *id,
			  const struct grant *grant)
{
	for (struct connection *asker = TAILQ_FIRST(&daemon->server->connections), *next; asker;
	     asker = next) {
		next = TAILQ_NEXT(asker, link);
		if (asker->phase != PHASE_AWAITING || asker->inside != handle)
			continue;
		const struct control_request *asked = &asker->call->request;
		if (!text_equal(asker->call->request_id, id) &&
		    !(grant && text_equal(asked->access, grant->access) &&
		      text_equal(asked->target, grant->target)))
			continue;
		asker->phase = PHASE_CLOSING;
		connection_reply(asker,
				 json_pack("{s:b,s:b}", "ok", true, "granted", grant != NULL), -1);
		connection_advance(asker);
	}
}

static void on_changed(void *context, const struct change *change, int result,
		       const struct error *error)
{
	struct call *call = context;
	const struct sandbox *sandbox = sandbox_by_handle(call->daemon, (uint32_t)call->awaited);

	call->change = NULL;
	call->result = result < 0 ? fail(&call->error, result, "%s", error->text) : 0;
	if (result == 0 && change->kind == CHANGE_POLICY)
		json_object_set_new(call->reply, "sandbox", sandbox_describe(sandbox));
	if (result == 0 && change->kind == CHANGE_GRANT) {
		json_object_set_new(call->reply, "grant", grant_describe(&change->grant));
		answer_askers(call->daemon, sandbox->handle, change->answers, &change->grant);
	}
}

int handle_change(struct call *call)
{
	struct control_request *request = &call->request;
	const enum change_kind kind = request->op == REQUEST_ALLOW    ? CHANGE_GRANT
				      : request->op == REQUEST_REVOKE ? CHANGE_REVOKE
								      : CHANGE_POLICY;
	struct change change = { kind, call->connection->uid, .done = on_changed, .context = call };
	struct sandbox *sandbox;
	const int result = call->was_deferred ? call->result : call_sandbox(call, &sandbox);

	if (result < 0 || call->was_deferred)
		return result;
	if (sandbox->attached && change.by != 0)
		return fail(&call->error, -EACCES,
			    "root attached this sandbox, so only root can change its rules");
	if (kind == CHANGE_POLICY &&
	    stored_policy_new(request->policy, &change.policy, &call->error) < 0) {
		stored_policy_release(&change.policy);
		return -EINVAL;
	}
	if (kind == CHANGE_GRANT)
		change.grant = (struct grant){ NULL,
					       TAKE(request->access),
					       TAKE(request->target),
					       change.by,
					       deadline_after(request->seconds),
					       TAKE(request->policy) };
	if (kind == CHANGE_REVOKE)
		change.grant.id = TAKE(request->grant);
	change.answers = TAKE(request->answers);
	json_decref(TAKE(request->policy));
	call->awaited = sandbox->handle;
	call->change = change_start(sandbox, change);
	return -EINPROGRESS;
}

int handle_request(struct call *call)
{
	const struct control_request *request = &call->request;
	struct connection *connection = call->connection;
	struct sandbox *sandbox;

	if (!connection->inside)
		return fail(&call->error, -EINVAL,
			    "only a process in a sandbox can ask. Outside, use `cgfence allow`");
	RETURN_ON_ERROR(call_sandbox(call, &sandbox) ?: quota_spend_turn(sandbox, &call->error));
	/* The event's own number, which no other request shares. */
	call->request_id = xasprintf("r%lld", call->daemon->log.seq + 1);
	connection->phase = PHASE_AWAITING;

	json_t *event = sandbox_event(sandbox, "request", NULL);
	json_object_update_new(
		event, json_pack("{s:s,s:s,s:o,s:o,s:i,s:I}", "request", call->request_id, "access",
				 request->access, "target", json_from_bytes(request->target),
				 "reason", json_from_bytes(request->reason), "pid", connection->pid,
				 "uid", (json_int_t)connection->uid));
	event_say(event, "Sandbox %s asks to %s %s. It says: %s", sandbox->name,
		  access_verb(request->access), request->target, request->reason);
	AUTO_FREE char *word = text_for_shell(request->target);
	json_object_set_new(
		event, "hint",
		json_sprintf("cgfence allow %s --%s %s", sandbox->name, request->access, word));
	sandbox_publish(sandbox, event);
	return json_object_set_new(call->reply, "request", json_string(call->request_id));
}

int handle_refuse(struct call *call)
{
	const char *request = call->request.answers;
	struct sandbox *sandbox;

	RETURN_ON_ERROR(call_sandbox(call, &sandbox));
	json_t *event = sandbox_event(sandbox, "request", NULL);
	json_object_update_new(event,
			       json_pack("{s:o,s:b,s:I}", "request", json_from_bytes(request),
					 "refused", true, "by", (json_int_t)call->connection->uid));
	event_say(event, "User %u has refused request %s of sandbox %s.", call->connection->uid,
		  request, sandbox->name);
	publish(call->daemon, event);
	answer_askers(call->daemon, sandbox->handle, request, NULL);
	return 0;
}
