#include "gateway/denial.h"

#include <string.h>

#include "gateway/link.h"
#include "gateway/protocol.h"

#define TEXT_BYTES 2048

static json_t *cut_text(const char *bytes, size_t most)
{
	AUTO_FREE char *start = bytes ? xstrndup(bytes, most) : NULL;

	return json_from_bytes(start);
}

static json_t *layer_to_json(const struct sandbox *sandbox, const struct host_layer *layer)
{
	if (!layer)
		return json_null();
	return json_pack("{si si}", "index", (int)(layer - sandbox->layers.items), "kind",
			 layer->kind);
}

static json_t *facts_of(const struct sandbox *sandbox, const struct gateway_denial *denial,
			size_t most)
{
	const struct request_decision *decision = &denial->decision;
	json_t *facts = json_pack("{ss si}", "op", denial->op, "port", denial->port);

	json_object_set_new(facts, "target", cut_text(denial->target, most));
	json_object_set_new(facts, "host", cut_text(denial->host, HOST_NAME_BYTES));
	json_object_set_new(facts, "message", cut_text(denial->message, 2 * most));
	json_object_set_new(facts, "layer", layer_to_json(sandbox, decision->layer));
	json_object_set_new(facts, "rule",
			    cut_text(decision->rule ? decision->rule->text : NULL, most));
	json_object_set_new(facts, "denies", json_boolean(decision->denies));
	json_object_set_new(facts, "grantable", json_boolean(decision->grantable));
	return facts;
}

void denial_report(struct sandbox *sandbox, const struct orig_dst *orig_dst,
		   const struct gateway_denial *denial)
{
	const struct host_layer *layer = denial->decision.layer;
	json_t *facts = facts_of(sandbox, denial, TEXT_BYTES);
	AUTO_FREE char *line = json_to_line(facts);

	/* Escaping makes a byte at most six, so at half the length they fit. */
	if (strlen(line) > GATEWAY_FACTS_BYTES) {
		json_decref(facts);
		facts = facts_of(sandbox, denial, TEXT_BYTES / 2);
	}
	link_report_denial(sandbox, orig_dst, layer && layer->policy->audit, facts);
}
