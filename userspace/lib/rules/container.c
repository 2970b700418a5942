#include "rules/container.h"

#include "base/text.h"
#include "ip/address.h"

static bool is_own(const struct rule_source *source)
{
	return text_equal(source->origin, CONTAINER_ORIGIN);
}

void container_add_own_rules(struct policy *above, const struct policy *container)
{
	FOR_EACH(rule, &container->paths)
		if (is_own(&rule->source))
			ARRAY_PUSH(&above->paths, path_rule_copy(rule));
	FOR_EACH(rule, &container->addresses) {
		struct address_rule copy = *rule;

		if (!is_own(&rule->source))
			continue;
		copy.source = rule_source_copy(&rule->source);
		ARRAY_PUSH(&above->addresses, copy);
	}
	FOR_EACH(ports, &container->listen)
		ARRAY_PUSH(&above->listen, *ports);
}

bool container_owns_address(const struct policy *container, const uint8_t address[16])
{
	FOR_EACH(rule, &container->addresses)
		if (is_own(&rule->source) && address_within(address, rule->address, rule->prefix))
			return true;
	return false;
}
