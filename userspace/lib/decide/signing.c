#include "decide/signing.h"

#include "base/text.h"

/* Words, since a signer outlives an upgrade of the daemon. */
static const char *const fault_words[KEY_FAULT_COUNT] = {
	[KEY_UNLISTED] = "unlisted",
	[KEY_WEB_PORT] = "web-port",
	[KEY_UNKNOWN_HOST] = "unknown-host",
	[KEY_REVOKED_HOST] = "revoked-host",
	[KEY_UNBOUND] = "unbound",
	[KEY_FORWARDED] = "forwarded",
	[KEY_OTHER_DATA] = "other-data",
	[KEY_NOT_GITS] = "not-gits",
	[KEY_MANAGEMENT] = "management",
	[KEY_NO_AGENT] = "no-agent",
	[KEY_GNUPG_IN_REACH] = "gnupg-in-reach",
};

static bool covers(const struct signing_rule *rule, const struct key_request *request)
{
	if (rule->use != request->use || !request->name)
		return false;
	if (rule->user && request->user && !text_equal(rule->user, request->user))
		return false;
	if (request->port &&
	    (request->port < rule->ports.first || request->port > rule->ports.last))
		return false;
	return host_pattern_matches(rule->name, request->name);
}

const struct signing_rule *find_signing_rule(const struct policy *policy,
					     const struct key_request *request)
{
	FOR_EACH(rule, &policy->signing)
		if (covers(rule, request))
			return rule;
	return NULL;
}

/* A refusal counts before a report, and a ceiling's before one that a policy's author can lift. */
static int weight_of(const struct host_layer *layer)
{
	return !layer ? 0 : (layer->policy->audit ? 1 : 3) + layer_is_ceiling(layer->kind);
}

const struct host_layer *signing_objector(const struct host_layers *layers,
					  const struct key_request *request)
{
	const struct host_layer *objector = NULL;

	FOR_EACH(layer, layers)
		if (!(layer->policy->unlisted & unlisted_use(request->use)) &&
		    !find_signing_rule(layer->policy, request) &&
		    weight_of(layer) > weight_of(objector))
			objector = layer;
	return objector;
}

char *key_request_target(const struct key_request *request)
{
	if (request->use != USE_SSH_LOGIN || !request->port)
		return xstrdup(request->name ?: "");
	return login_text(request->user, request->name,
			  request->port == PORT_SSH ? 0 : request->port);
}

json_t *key_denial_facts(const struct key_request *request, enum key_fault fault)
{
	return json_pack("{ss ss ss so so si}", "op", "sign", "use", key_use_name(request->use),
			 "fault", fault_words[fault], "name", json_from_bytes(request->name),
			 "user", json_from_bytes(request->user), "port", request->port);
}

enum key_fault key_fault_named(const char *word)
{
	enum key_fault fault = 0;

	while (fault < KEY_FAULT_COUNT && !text_equal(word, fault_words[fault]))
		fault++;
	return fault;
}
