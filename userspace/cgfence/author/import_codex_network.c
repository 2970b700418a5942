/* What Codex's commands may reach, and where Codex finds its model. */
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"

static void add_domain(struct import *import, enum part part, const char *domain)
{
	const char *parent = text_after(domain, "**.");

	if (parent)
		import_host(import, part, parent, domain);
	import_host(import, part, parent ? domain + 1 : domain, domain);
}

static bool denies(const json_t *value)
{
	return text_equal(json_string_value(value), "deny");
}

static bool allows(const json_t *value)
{
	return text_equal(json_string_value(value), "allow");
}

bool import_codex_network(struct import *import, json_t *network, bool may_enable)
{
	json_t *domains = json_object_get(network, "domains"),
	       *sockets = json_object_get(network, "unix_sockets");
	const bool enabled = take_switch(network, "enabled", false) && may_enable;
	AUTO_FREE char *mode = take_text(network, "mode");
	const char *key;
	json_t *value;
	void *next;

	import->only_fetches |= mode && !text_equal(mode, "full");
	json_object_foreach_safe(domains, next, key, value) {
		if (denies(value) || (enabled && allows(value)))
			add_domain(import, denies(value) ? PART_DENY_HOST : PART_ALLOW_HOST, key);
		if (denies(value) || allows(value))
			json_object_del(domains, key);
	}
	/* A socket that is not allowed is denied. */
	json_object_foreach_safe(sockets, next, key, value) {
		if (enabled && allows(value))
			import_add(import, PART_SOCKETS, key, key);
		if (denies(value) || allows(value))
			json_object_del(sockets, key);
	}
	if (enabled)
		import_note(import, NARROWER, "network.enabled", "only listed domains are reached");
	if (enabled && json_object_del(network, "mitm") == 0)
		import_note(import, WIDER, "network.mitm",
			    "the requests that it would check or change pass as they are");
	if (json_is_boolean(json_object_get(network, "allow_local_binding")))
		import_note(import,
			    take_switch(network, "allow_local_binding", false) ? NARROWER : WIDER,
			    "network.allow_local_binding",
			    "a sandbox has the loopback ports that it opens, and no others");
	return enabled;
}

void import_codex_proxy(struct import *import, json_t *settings, bool has_network)
{
	json_t *features = json_object_get(settings, "features"),
	       *proxy = json_object_get(features, "network_proxy");

	if (!json_is_object(proxy))
		return;
	import_codex_network(import, proxy, has_network);
	import_report_rest(import, "features.network_proxy", proxy);
	json_object_del(features, "network_proxy");
	if (!json_object_size(features))
		json_object_del(settings, "features");
}

void import_codex_provider(struct import *import, const json_t *settings)
{
	const char *name = json_get_text(settings, "model_provider");
	const json_t *provider =
		json_object_get(json_object_get(settings, "model_providers"), name ?: "");
	const char *key = json_get_text(provider, "env_key");

	if (provider)
		import_model_server(import, json_get_text(provider, "base_url"), "base_url");
	else
		import_model_server(import, json_get_text(settings, "openai_base_url"),
				    "openai_base_url");
	if (!key || strpbrk(key, "*?"))
		return;
	import_add(import, PART_KEEP, key, key);
	import_note(import, WIDER, key, "the variables that the agent needs are kept");
}
