/* The requests by which a person changes what a sandbox may do, and by which a sandbox asks. */
#include <errno.h>

#include "base/text.h"
#include "cgfenced/api/call.h"
#include "cgfenced/enforce/update.h"
#include "explain/denial.h"
#include "explain/overruled.h"

static int find_changeable(struct call *call, struct sandbox **ret)
{
	const int result = call_sandbox(call, ret);

	if (result == 0 && (*ret)->attached && call->connection->uid != 0)
		return fail(&call->error, -EACCES,
			    "root attached this sandbox, so only root can change its rules");
	return result;
}

int handle_update(struct call *call)
{
	struct sandbox *sandbox;
	const int result = find_changeable(call, &sandbox)
				   ?: update_policy(sandbox, &call->request.policy, &call->error);

	if (result < 0)
		return result;
	json_t *event = sandbox_event(sandbox, "reload", NULL);
	json_object_set_new(event, "uid", json_integer(call->connection->uid));
	event_say(event, "Sandbox %s has reloaded policy %s.", sandbox->name, sandbox->policy.name);
	sandbox_add_rules(sandbox, event);
	publish(call->daemon, event);
	return json_object_set_new(call->reply, "sandbox", sandbox_describe(sandbox));
}

/* Answers the request with that id, and every other that asked for just what `grant` gives. */
static void answer(const struct sandbox *sandbox, const char *request, const struct grant *grant)
{
	for (struct connection *asker = TAILQ_FIRST(&sandbox->daemon->connections), *next; asker;
	     asker = next) {
		const struct access_request *access_request = &asker->access_request;

		next = TAILQ_NEXT(asker, link);
		if (asker->phase != PHASE_AWAITING || asker->inside != sandbox->handle)
			continue;
		if (text_equal(access_request->id, request) ||
		    (grant && text_equal(access_request->access, grant->access) &&
		     text_equal(access_request->target, grant->target)))
			call_finish(asker,
				    json_pack("{s:b,s:b}", "ok", true, "granted", grant != NULL));
	}
}

/* Such a grant would change nothing, and its giver should not think otherwise. */
static int check_under_ceiling(const struct sandbox *sandbox, const struct grant *grant,
			       struct error *error)
{
	AUTO_STRLIST struct strlist overruled = { 0 };

	ceilings_find_overruled(&sandbox_top(sandbox)->ceilings, &grant->rules, &overruled);
	return overruled.count ? fail(error, -EACCES, "%s. Only the administrator can change that",
				      overruled.items[0])
			       : 0;
}

int handle_allow(struct call *call)
{
	struct control_request *request = &call->request;
	AUTO(grant_done)
	struct grant grant = { .access = TAKE(request->access),
			       .target = TAKE(request->target),
			       .by = call->connection->uid,
			       .expires = deadline_after(request->seconds) };
	struct sandbox *sandbox;

	SWAP(grant.rules, request->policy);
	const int result =
		find_changeable(call, &sandbox)
			?: check_under_ceiling(sandbox, &grant, &call->error) ?: update_grant(sandbox, &grant, request->answers, &call->error);
	if (result < 0)
		return result;
	const struct grant *given = &sandbox->grants.items[sandbox->grants.count - 1];
	answer(sandbox, request->answers, given);
	return json_object_set_new(call->reply, "grant", grant_describe(given));
}

int handle_revoke(struct call *call)
{
	struct sandbox *sandbox;

	return find_changeable(call, &sandbox)
		       ?: update_revoke(sandbox, call->request.grant, call->connection->uid,
					&call->error);
}

int handle_request(struct call *call)
{
	const struct control_request *request = &call->request;
	struct connection *connection = call->connection;
	struct sandbox *sandbox;

	if (!connection->inside)
		return fail(&call->error, -EINVAL,
			    "only a process in a sandbox can ask. Outside, use `cgfence allow`");
	const int result =
		call_sandbox(call, &sandbox) ?: sandbox_spend_turn(sandbox, &call->error);
	if (result < 0)
		return result;
	/* The event's own number, which no other request shares. */
	connection->access_request =
		(struct access_request){ xasprintf("r%lld", call->daemon->log.seq + 1),
					 xstrdup(request->access), xstrdup(request->target) };
	connection->phase = PHASE_AWAITING;
	json_t *event = sandbox_event(sandbox, "request", NULL);
	json_object_update_new(event,
			       json_pack("{s:s,s:s,s:o,s:o,s:i,s:I}", "request",
					 connection->access_request.id, "access", request->access,
					 "target", json_from_bytes(request->target), "reason",
					 json_from_bytes(request->reason), "pid", connection->pid,
					 "uid", (json_int_t)connection->uid));
	event_say(event, "Sandbox %s asks to %s %s. It says: %s", sandbox->name,
		  access_verb(request->access), request->target, request->reason);
	AUTO_FREE char *hint = allow_command(sandbox->name, request->access, request->target);
	json_object_set_new(event, "hint", json_string(hint));
	sandbox_publish(sandbox, event);
	return json_object_set_new(call->reply, "request",
				   json_string(connection->access_request.id));
}

int handle_refuse(struct call *call)
{
	const char *request = call->request.answers;
	struct sandbox *sandbox;
	const int result = call_sandbox(call, &sandbox);

	if (result < 0)
		return result;
	json_t *event = sandbox_event(sandbox, "request", NULL);
	json_object_update_new(event,
			       json_pack("{s:o,s:b,s:I}", "request", json_from_bytes(request),
					 "refused", true, "by", (json_int_t)call->connection->uid));
	event_say(event, "User %u has refused request %s of sandbox %s.", call->connection->uid,
		  request, sandbox->name);
	publish(call->daemon, event);
	answer(sandbox, request, NULL);
	return 0;
}
