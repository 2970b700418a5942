#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "rules/destination.h"
#include "rules/pattern.h"
#include "rules/policy.h"

static bool has_port(struct port_range ports, unsigned long port)
{
	return port >= ports.first && port <= ports.last;
}

static bool names_address(const char *entry, const uint8_t address[16], uint16_t port)
{
	struct destination destination;
	struct error unused;

	if (destination_parse(entry, &destination, &unused) < 0 ||
	    (destination.names_ports && !has_port(destination.ports[0], port)))
		return false;
	for (size_t i = 0; i < destination.range_count; i++)
		if (address_within(address, destination.ranges[i].address,
				   destination.ranges[i].prefix))
			return true;
	return false;
}

static size_t host_length(const char *text)
{
	const size_t length = strcspn(text, ":/");

	return length - (length && text[length - 1] == '.');
}

/* A lookup has no port, so any entry for its name counts. */
static bool names_host(const char *entry, const char *target)
{
	const char *suffix = text_after(entry, "*.") ? entry + 1 : entry;
	const size_t wanted = host_length(suffix), length = host_length(target);
	const char *ports = strchr(entry, ':'), *port = target + strcspn(target, ":/");
	struct port_range range;
	struct error unused;

	if (strchr(entry, '/') || (suffix == entry ? length != wanted : length <= wanted) ||
	    strncasecmp(target + length - wanted, suffix, wanted) != 0)
		return false;
	return !ports || *port != ':' ||
	       (port_range_parse(ports + 1, &range, &unused) == 0 &&
		has_port(range, strtoul(port + 1, NULL, 10)));
}

bool policy_is_quiet(const struct policy *policy, const char *target)
{
	uint8_t address[16];
	uint16_t port;
	struct error unused;

	if (target[0] == '@')
		return strlist_has(&policy->quiet_peers, target);
	if (target[0] == '/') {
		FOR_EACH(pattern, &policy->quiet_paths)
			if (pattern_covers(*pattern, target))
				return true;
		return false;
	}
	const bool is_address = endpoint_parse(target, address, &port, &unused) == 0;
	FOR_EACH(entry, &policy->quiet_peers)
		if (is_address ? names_address(*entry, address, port) : names_host(*entry, target))
			return true;
	return false;
}
