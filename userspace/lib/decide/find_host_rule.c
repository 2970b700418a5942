#include "decide/hosts.h"

const struct host_rule *find_host_rule(const struct policy *policy, const char *name, uint16_t port)
{
	struct host_layer layer = { policy, LAYER_OWN };
	const struct host_layers layers = { &layer, 1, 1 };
	AUTO_HOST_MATCHES struct host_matches matches = host_matches_find(&layers, name);

	return host_decide(&matches, port, false).rule;
}
