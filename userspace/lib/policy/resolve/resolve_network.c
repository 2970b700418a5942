/* Destinations, secrets and uses of keys. A destination is a rule for each range and run of ports.
 */
#include <string.h>

#include "cgfence/limits.h"
#include "policy/resolve/policy_resolver.h"
#include "rules/destination.h"
#include "rules/signing.h"
#include "rules/validate.h"

static void add_addresses(struct policy *policy, const struct destination *destination,
			  const struct rule_source *source, bool deny)
{
	for (size_t i = 0; i < destination->range_count * destination->port_count; i++) {
		const struct address_range *range =
			&destination->ranges[i / destination->port_count];
		struct address_rule *rule = ARRAY_ADD(&policy->addresses);

		rule->deny = deny;
		memcpy(rule->address, range->address, sizeof(rule->address));
		rule->prefix = range->prefix;
		rule->ports = destination->ports[i % destination->port_count];
		rule->source = rule_source_copy(source);
	}
}

static void add_hosts(struct policy *policy, struct destination *destination,
		      const struct entry *entry, bool deny)
{
	struct host_rule rule = entry->host;

	rule.deny = deny;
	rule.name = destination->name;
	rule.source = entry->source;
	for (size_t i = 0; i < destination->port_count; i++) {
		rule.ports = destination->ports[i];
		ARRAY_PUSH(&policy->hosts, host_rule_copy(&rule));
	}
}

static int add_destination(struct policy_resolver *resolver, const struct entry *entry, bool deny)
{
	struct policy *policy = &resolver->policy;
	struct destination destination;
	const int result = destination_parse(entry->source.text, &destination, resolver->error);

	if (result < 0)
		return blame(entry->source.origin, result, resolver->error);
	if (policy->addresses.count > LIMIT_RESOLVED_ADDRESS_RULES ||
	    policy->hosts.count > LIMIT_RESOLVED_HOST_RULES)
		return policy_validate(policy, resolver->error);
	if (deny && !destination.names_ports) {
		destination.ports[0] = (struct port_range){ 1, UINT16_MAX };
		destination.port_count = 1;
	}
	if (destination.name[0])
		add_hosts(policy, &destination, entry, deny);
	else
		add_addresses(policy, &destination, &entry->source, deny);
	return 0;
}

int resolve_allow(struct policy_resolver *resolver, const struct entry *entry)
{
	return add_destination(resolver, entry, false);
}

int resolve_deny(struct policy_resolver *resolver, const struct entry *entry)
{
	return add_destination(resolver, entry, true);
}

int resolve_secret(struct policy_resolver *resolver, const struct entry *entry)
{
	FOR_EACH(host, &entry->hosts) {
		struct destination destination;
		const int result = destination_parse(*host, &destination, resolver->error);

		if (result < 0)
			return blame(entry->source.origin, result, resolver->error);
		if (resolver->policy.secrets.count > LIMIT_SECRET_HOSTS)
			return policy_validate(&resolver->policy, resolver->error);
		const struct secret_rule rule = { entry->source.text, destination.name,
						  destination.ports[destination.port_count - 1],
						  entry->source };
		ARRAY_PUSH(&resolver->policy.secrets, secret_rule_copy(&rule));
	}
	return 0;
}

int resolve_key_use(struct policy_resolver *resolver, const struct entry *entry)
{
	struct signing_rule *rule = ARRAY_ADD(&resolver->policy.signing);
	const int result =
		signing_rule_parse(entry->use, entry->source.text, rule, resolver->error);

	rule->source = rule_source_copy(&entry->source);
	return blame(entry->source.origin, result, resolver->error);
}
