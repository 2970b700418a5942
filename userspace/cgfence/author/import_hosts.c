/* Puts the other tool's destinations into the draft, and never cuts the agent off from its model.
 */
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/url.h"
#include "cgfence/author/importer.h"
#include "rules/destination.h"

/* Denials that no rule of a policy can stand for. Instead, nothing is allowed within them. */
struct unwritten {
	struct strlist names;
	struct port_range ports; /* those of a denied *, which there covers addresses too */
};

void import_host(struct import *import, enum part part, const char *text, const char *source)
{
	ARRAY_PUSH(&import->hosts, (struct held_host){ part, xstrdup(text), xstrdup(source) });
}

void import_model_server(struct import *import, const char *address, const char *source)
{
	AUTO_URL struct url url = { 0 };

	if (!url_split(address, &url))
		return;
	import_add(import, PART_ALLOW_HOST, url.place, source);
	import_note(import, WIDER, source,
		    "its host is allowed, so that the agent reaches its model");
	strlist_add(&import->model_servers, url.host);
}

static bool holds_port(const struct destination *denial, uint16_t port)
{
	return !denial->names_ports ||
	       (denial->ports[0].first <= port && port <= denial->ports[0].last);
}

static bool cuts_agent_off(const struct import *import, const struct destination *denial)
{
	if (!denial->name[0] || !holds_port(denial, PORT_HTTPS))
		return false;
	FOR_EACH(rule, &import->preset.hosts)
		if (!rule->deny && host_pattern_matches(denial->name, rule->name))
			return true;
	FOR_EACH(name, &import->model_servers)
		if (host_pattern_matches(denial->name, *name))
			return true;
	return false;
}

static void put_denial(struct import *import, const struct held_host *host, struct unwritten *ret)
{
	struct destination denial;
	struct error error;
	const bool is_valid = destination_parse(host->text, &denial, &error) == 0;

	if (is_valid && text_equal(denial.name, "*")) {
		const struct port_range ports =
			denial.names_ports ? denial.ports[0] : (struct port_range){ 1, UINT16_MAX };

		ret->ports.first = MIN(ret->ports.first, ports.first);
		ret->ports.last = MAX(ret->ports.last, ports.last);
	}
	if (!is_valid || !cuts_agent_off(import, &denial)) {
		import_add(import, PART_DENY_HOST, host->text, host->source);
		return;
	}
	import_note(import, WIDER, host->source, "does not hold for the agent's own hosts");
	if (!strlist_has(&ret->names, denial.name))
		strlist_add(&ret->names, denial.name);
}

static bool meets(const struct unwritten *denials, const struct destination *allowed)
{
	for (size_t i = 0; !allowed->name[0] && i < allowed->port_count; i++)
		if (allowed->ports[i].first <= denials->ports.last &&
		    denials->ports.first <= allowed->ports[i].last)
			return true;
	FOR_EACH(name, &denials->names)
		if (allowed->name[0] &&
		    (host_pattern_matches(*name, allowed->name) ||
		     (**name == '*' && host_pattern_matches(allowed->name, *name))))
			return true;
	return false;
}

static void put_allowed(struct import *import, const struct held_host *host,
			const struct unwritten *denials)
{
	AUTO_FREE char *quoted = yaml_quote(host->text);
	AUTO_FREE char *limited = xasprintf("{host: %s, methods: [GET, HEAD, OPTIONS]}", quoted);
	struct destination allowed;
	struct error error;
	const bool is_valid = destination_parse(host->text, &allowed, &error) == 0;

	if (is_valid && meets(denials, &allowed)) {
		import_note(import, NARROWER, host->source, "left out, as a denial overlaps it");
		return;
	}
	if (is_valid && !allowed.names_ports)
		import_note(import, NARROWER, host->source, "reached on ports 80 and 443 only");
	if (is_valid && text_equal(allowed.name, "*"))
		import_note(import, NARROWER, host->source, "covers names, but no bare addresses");
	import_add_yaml(import, PART_ALLOW_HOST, import->only_fetches ? limited : quoted,
			host->source);
}

void import_put_hosts(struct import *import)
{
	struct unwritten denials = { .ports = { UINT16_MAX, 0 } };

	FOR_EACH(host, &import->hosts)
		if (host->part == PART_DENY_HOST)
			put_denial(import, host, &denials);
	FOR_EACH(host, &import->hosts)
		if (host->part == PART_ALLOW_HOST)
			put_allowed(import, host, &denials);
	strlist_done(&denials.names);
}
