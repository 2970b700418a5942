#include "signer/consent.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "control/client.h"
#include "rules/json.h"

#define PATIENCE_MS 60000
#define COMM_BYTES 64

void consent_open(struct consent *consent, const json_t *plan, pid_t client)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/comm", client);
	AUTO_BUFFER struct buffer comm = { 0 };

	file_read(AT_FDCWD, path, COMM_BYTES, &comm);
	*consent = (struct consent){
		.plan = plan,
		.pid = client,
		.comm = xstrndup(buffer_text(&comm), strcspn(buffer_text(&comm), "\n")),
	};
}

static void forget_rules(struct consent *consent)
{
	policy_done(&consent->policy);
	ceilings_done(&consent->ceilings);
	consent->layers.count = 0;
}

void consent_done(struct consent *consent)
{
	forget_rules(consent);
	free(consent->layers.items);
	free(consent->comm);
}

bool consent_is_nested(const struct consent *consent)
{
	return json_object_get(consent->plan, "policy") != NULL;
}

/* Takes `report` over, which may be NULL. Returns the reply, or NULL. */
static json_t *ask_daemon(const struct consent *consent, const char *op, json_t *report)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *request = client_request(op);
	json_t *reply = NULL;
	struct error unused;

	json_object_set(request, "name", json_object_get(consent->plan, "sandbox"));
	if (report) {
		json_object_update_new(report, json_pack("{si so}", "pid", consent->pid, "comm",
							 json_from_bytes(consent->comm)));
		json_object_set_new(request, "report", report);
	}
	if (client_send(&client, json_get_text(consent->plan, "daemon"), request, -1, PATIENCE_MS,
			&unused) < 0 ||
	    client_read_reply(&client, PATIENCE_MS, &reply, &unused) < 0)
		return NULL;
	return reply;
}

bool consent_refresh(struct consent *consent)
{
	const bool is_nested = consent_is_nested(consent);
	json_auto_t *shown = is_nested ? NULL : ask_daemon(consent, "show", NULL);
	const json_t *rules = is_nested ? consent->plan : shown;
	struct error unused;

	forget_rules(consent);
	if (policy_from_json(json_object_get(rules, "policy"), &consent->policy, &unused) < 0 ||
	    ceilings_from_json(json_object_get(rules, "ceilings"), &consent->ceilings, &unused) < 0)
		return false;
	ARRAY_PUSH(&consent->layers, (struct host_layer){ &consent->policy, LAYER_OWN });
	for (size_t i = 0; i < consent->ceilings.count; i++)
		ARRAY_PUSH(&consent->layers, layer_of_ceiling(&consent->ceilings.items[i]));
	return true;
}

void report_key_refusal(const struct consent *consent, const struct key_request *request,
			enum key_fault fault, bool audited)
{
	json_decref(ask_daemon(consent, "sign",
			       json_pack("{sb so}", "audited", audited, "facts",
					 key_denial_facts(request, fault))));
}

bool consent_permits(const struct consent *consent, const struct key_request *request)
{
	const struct host_layer *objector = signing_objector(&consent->layers, request);

	if (objector)
		report_key_refusal(consent, request, KEY_UNLISTED, objector->policy->audit);
	return !objector || objector->policy->audit;
}

bool report_key_use(const struct consent *consent, const struct key_request *request,
		    const char *key)
{
	if (consent_is_nested(consent))
		return true;
	AUTO_FREE char *target = key_request_target(request);
	json_auto_t *reply =
		ask_daemon(consent, "sign",
			   json_pack("{ss so so}", "use", key_use_name(request->use), "target",
				     json_from_bytes(target), "key", json_from_bytes(key)));
	return reply != NULL;
}
