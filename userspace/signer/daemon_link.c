#include "signer/daemon_link.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "control/client.h"
#include "rules/json.h"

#define PATIENCE_MS 60000
#define COMM_BYTES 64

void daemon_link_open(struct daemon_link *link, const json_t *plan, pid_t client)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/comm", client);
	AUTO_BUFFER struct buffer comm = { 0 };

	file_read(AT_FDCWD, path, COMM_BYTES, &comm);
	*link = (struct daemon_link){
		.plan = plan,
		.pid = client,
		.comm = xstrndup(buffer_text(&comm), strcspn(buffer_text(&comm), "\n")),
	};
}

static void forget_rules(struct daemon_link *link)
{
	policy_done(&link->policy);
	ceilings_done(&link->ceilings);
	link->layers.count = 0;
}

void daemon_link_done(struct daemon_link *link)
{
	forget_rules(link);
	free(link->layers.items);
	free(link->comm);
}

bool daemon_link_is_nested(const struct daemon_link *link)
{
	return json_object_get(link->plan, "policy") != NULL;
}

/* Takes `report` over, which may be NULL. Returns the reply, or NULL. */
static json_t *ask_daemon(const struct daemon_link *link, const char *op, json_t *report)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *request = client_request(op);
	json_t *reply = NULL;
	struct error unused;

	json_object_set(request, "name", json_object_get(link->plan, "sandbox"));
	if (report) {
		json_object_update_new(report, json_pack("{si so}", "pid", link->pid, "comm",
							 json_from_bytes(link->comm)));
		json_object_set_new(request, "report", report);
	}
	if (client_send(&client, json_get_text(link->plan, "daemon"), request, -1, PATIENCE_MS,
			&unused) < 0 ||
	    client_read_reply(&client, PATIENCE_MS, &reply, &unused) < 0)
		return NULL;
	return reply;
}

bool rules_refresh(struct daemon_link *link)
{
	const bool is_nested = daemon_link_is_nested(link);
	json_auto_t *shown = is_nested ? NULL : ask_daemon(link, "show", NULL);
	const json_t *rules = is_nested ? link->plan : shown;
	struct error unused;

	forget_rules(link);
	if (policy_from_json(json_object_get(rules, "policy"), &link->policy, &unused) < 0 ||
	    ceilings_from_json(json_object_get(rules, "ceilings"), &link->ceilings, &unused) < 0)
		return false;
	ARRAY_PUSH(&link->layers, (struct host_layer){ &link->policy, LAYER_OWN });
	for (size_t i = 0; i < link->ceilings.count; i++)
		ARRAY_PUSH(&link->layers, layer_of_ceiling(&link->ceilings.items[i]));
	return true;
}

void report_key_refusal(const struct daemon_link *link, const struct key_request *request,
			enum key_fault fault, bool audited)
{
	json_decref(ask_daemon(link, "sign",
			       json_pack("{sb so}", "audited", audited, "facts",
					 key_denial_facts(request, fault))));
}

bool rules_permit(const struct daemon_link *link, const struct key_request *request)
{
	const struct host_layer *objector = signing_objector(&link->layers, request);

	if (objector)
		report_key_refusal(link, request, KEY_UNLISTED, objector->policy->audit);
	return !objector || objector->policy->audit;
}

bool report_key_use(const struct daemon_link *link, const struct key_request *request,
		    const char *key)
{
	if (daemon_link_is_nested(link))
		return true;
	AUTO_FREE char *target = key_request_target(request);
	json_auto_t *reply =
		ask_daemon(link, "sign",
			   json_pack("{ss so so}", "use", key_use_name(request->use), "target",
				     json_from_bytes(target), "key", json_from_bytes(key)));
	return reply != NULL;
}
