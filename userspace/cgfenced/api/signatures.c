/* What a sandbox's signer has done with its owner's keys, or has refused. */
#include <errno.h>

#include "base/text.h"
#include "cgfenced/api/handlers.h"
#include "cgfenced/core/events.h"
#include "cgfenced/report/denials.h"

/* A nested sandbox's signer runs in the parent, and leaves uses to the parent's signer. */
static int find_subject(struct call *call, bool is_refusal, struct sandbox **ret)
{
	const struct connection *connection = call->connection;

	if (sandbox_find(call->daemon, connection->uid, call->request.name, ret, &call->error) <
		    0 ||
	    (*ret)->attached || (*ret)->how_ended ||
	    (connection->inside && (!is_refusal || (*ret)->parent_handle != connection->inside)))
		return fail(&call->error, -ENOENT, "there is no such sandbox to sign for");
	return 0;
}

int handle_sign(struct call *call)
{
	json_t *report = call->request.report, *facts = json_object_get(report, "facts");
	const char *use = json_get_text(report, "use"), *target = json_get_text(report, "target");
	struct sandbox *sandbox;

	RETURN_ON_ERROR(find_subject(call, facts != NULL, &sandbox));
	if (text_equal(json_get_text(facts, "op"), "container") ||
	    json_object_set_new(facts, "op", json_string("sign")) == 0) {
		denials_take_report(sandbox, report);
		return 0;
	}
	if (facts || !use || !target)
		return fail(&call->error, -EINVAL, "the report lacks its use or its target");
	if (sandbox_log_quota_level(sandbox) == LOG_QUOTA_SPENT)
		return fail(&call->error, -EDQUOT, "this sandbox has filled its share of the log");
	json_t *event = sandbox_event(sandbox, "sign", NULL);
	json_object_update_new(event,
			       json_pack("{ss ss ss ss? sI ss?}", "op", "sign", "use", use,
					 "target", target, "key", json_get_text(report, "key"),
					 "pid", json_get_integer(report, "pid"), "comm",
					 json_get_text(report, "comm")));
	event_say(event, "Sandbox %s has used a key for %s %s.", sandbox->name, use, target);
	return sandbox_publish(sandbox, event) ? 0 : fail(&call->error, -EIO, "the log is full");
}
