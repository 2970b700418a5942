#include "rules/hosts.h"

#include <string.h>

#include "base/text.h"

bool host_pattern_matches(const char *pattern, const char *name)
{
	if (pattern[0] != '*')
		return text_equal(pattern, name);
	const size_t tail = strlen(pattern + 1), length = strlen(name);
	return length > tail && text_equal(name + length - tail, pattern + 1);
}

bool host_rule_limits_requests(const struct host_rule *rule)
{
	return rule->methods.count || rule->paths.count || rule->limits_push;
}

static bool has_port(struct port_range ports, uint16_t port)
{
	return !port || (port >= ports.first && port <= ports.last);
}

bool host_rule_covers(const struct host_rule *rule, const char *name, uint16_t port, uint64_t now)
{
	return has_port(rule->ports, port) && (!rule->expires || now < rule->expires) &&
	       host_pattern_matches(rule->name, name);
}

bool secret_covers(const struct secret_rule *secret, const char *name, uint16_t port)
{
	return has_port(secret->ports, port) && host_pattern_matches(secret->name, name);
}

bool policy_inspects(const struct policy *policy)
{
	FOR_EACH(rule, &policy->hosts)
		if (host_rule_limits_requests(rule))
			return true;
	return policy->secrets.count > 0;
}
