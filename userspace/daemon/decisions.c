/* The requests by which a person changes what a sandbox may do, and by which a sandbox asks. */
#include <errno.h>

#include "ceiling/veto.h"
#include "daemon/exchange.h"
#include "daemon/rights.h"
#include "events/denial.h"
#include "util/text.h"

static int find_changeable(struct exchange *exchange, struct sandbox **ret)
{
	const int result = exchange_sandbox(exchange, ret);

	if (result == 0 && (*ret)->attached && exchange->connection->uid != 0)
		return fail(&exchange->error, -EACCES,
			    "root attached this sandbox, so only root can change its rules");
	return result;
}

int handle_update(struct exchange *exchange)
{
	struct sandbox *sandbox;
	const int result = find_changeable(exchange, &sandbox)
				   ?: rights_replace_policy(sandbox, &exchange->request.policy,
							    &exchange->error);

	if (result < 0)
		return result;
	json_t *event = sandbox_event(sandbox, "reload", NULL);
	json_object_set_new(event, "uid", json_integer(exchange->connection->uid));
	event_say(event, "Sandbox %s has reloaded policy %s.", sandbox->name, sandbox->policy.name);
	sandbox_add_rules(sandbox, event);
	publish(exchange->daemon, event);
	return json_object_set_new(exchange->reply, "sandbox", sandbox_describe(sandbox));
}

/* Answers the request with that id, and every other that asked for just what `grant` gives. */
static void answer(const struct sandbox *sandbox, const char *request, const struct grant *grant)
{
	for (struct connection *asker = TAILQ_FIRST(&sandbox->daemon->connections), *next; asker;
	     asker = next) {
		const struct plea *plea = &asker->plea;

		next = TAILQ_NEXT(asker, link);
		if (asker->phase != PHASE_AWAITING || asker->inside != sandbox->handle)
			continue;
		if (text_equal(plea->id, request) ||
		    (grant && text_equal(plea->access, grant->access) &&
		     text_equal(plea->target, grant->target)))
			exchange_finish(asker, json_pack("{s:b,s:b}", "ok", true, "granted",
							 grant != NULL));
	}
}

/* Such a grant would change nothing, and its giver should not think otherwise. */
static int check_under_ceiling(const struct sandbox *sandbox, const struct grant *grant,
			       struct error *error)
{
	AUTO_STRLIST struct strlist vetoes = { 0 };

	ceilings_find_vetoes(&sandbox_top(sandbox)->ceilings, &grant->rules, &vetoes);
	return vetoes.count ? fail(error, -EACCES, "%s. Only the administrator can change that",
				   vetoes.items[0])
			    : 0;
}

int handle_allow(struct exchange *exchange)
{
	struct control_request *request = &exchange->request;
	AUTO(grant_done)
	struct grant grant = { .access = TAKE(request->access),
			       .target = TAKE(request->target),
			       .by = exchange->connection->uid,
			       .expires = deadline_after(request->seconds) };
	struct sandbox *sandbox;

	SWAP(grant.rules, request->policy);
	const int result =
		find_changeable(exchange, &sandbox)
			?: check_under_ceiling(sandbox, &grant, &exchange->error) ?: rights_grant(sandbox, &grant, request->answers, &exchange->error);
	if (result < 0)
		return result;
	const struct grant *given = &sandbox->grants.items[sandbox->grants.count - 1];
	answer(sandbox, request->answers, given);
	return json_object_set_new(exchange->reply, "grant", grant_describe(given));
}

int handle_revoke(struct exchange *exchange)
{
	struct sandbox *sandbox;

	return find_changeable(exchange, &sandbox)
		       ?: rights_revoke(sandbox, exchange->request.grant, exchange->connection->uid,
					&exchange->error);
}

int handle_request(struct exchange *exchange)
{
	const struct control_request *request = &exchange->request;
	struct connection *connection = exchange->connection;
	struct sandbox *sandbox;

	if (!connection->inside)
		return fail(&exchange->error, -EINVAL,
			    "only a process in a sandbox can ask. Outside, use `cgfence allow`");
	const int result = exchange_sandbox(exchange, &sandbox)
				   ?: sandbox_spend_turn(sandbox, &exchange->error);
	if (result < 0)
		return result;
	/* The event's own number, which no other request shares. */
	connection->plea = (struct plea){ xasprintf("r%lld", exchange->daemon->log.seq + 1),
					  xstrdup(request->access), xstrdup(request->target) };
	connection->phase = PHASE_AWAITING;
	json_t *event = sandbox_event(sandbox, "request", NULL);
	json_object_update_new(event,
			       json_pack("{s:s,s:s,s:o,s:o,s:i,s:I}", "request",
					 connection->plea.id, "access", request->access, "target",
					 json_from_bytes(request->target), "reason",
					 json_from_bytes(request->reason), "pid", connection->pid,
					 "uid", (json_int_t)connection->uid));
	event_say(event, "Sandbox %s asks to %s %s. It says: %s", sandbox->name,
		  access_verb(request->access), request->target, request->reason);
	AUTO_FREE char *hint = allow_command(sandbox->name, request->access, request->target);
	json_object_set_new(event, "hint", json_string(hint));
	sandbox_publish(sandbox, event);
	return json_object_set_new(exchange->reply, "request", json_string(connection->plea.id));
}

int handle_refuse(struct exchange *exchange)
{
	const char *request = exchange->request.answers;
	struct sandbox *sandbox;
	const int result = exchange_sandbox(exchange, &sandbox);

	if (result < 0)
		return result;
	json_t *event = sandbox_event(sandbox, "request", NULL);
	json_object_update_new(event, json_pack("{s:o,s:b,s:I}", "request",
						json_from_bytes(request), "refused", true, "by",
						(json_int_t)exchange->connection->uid));
	event_say(event, "User %u has refused request %s of sandbox %s.", exchange->connection->uid,
		  request, sandbox->name);
	publish(exchange->daemon, event);
	answer(sandbox, request, NULL);
	return 0;
}
