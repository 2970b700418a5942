#include "engine/own_rules.h"

#include <string.h>

#include "base/text.h"
#include "engine/members.h"
#include "ip/address.h"
#include "rules/container.h"
#include "rules/destination.h"
#include "rules/pattern.h"

#define ALL_PORTS ((struct port_range){ 1, UINT16_MAX })
/* Docker's own resolver looks any name up. It also listens on a port that is not 53. */
#define ENGINES_RESOLVER "127.0.0.11"

static struct rule_source source_of(const char *text, const char *origin)
{
	return (struct rule_source){ xstrdup(text), xstrdup(origin), NULL, SOURCE_FILE };
}

static void add_path(struct policy *policy, enum rule_kind kind, const char *path,
		     const char *origin)
{
	ARRAY_PUSH(&policy->paths, (struct path_rule){ .kind = kind,
						       .pattern = pattern_from_literal(path),
						       .source = source_of(path, origin) });
}

void own_rules_add_path(struct policy *policy, enum rule_kind kind, const char *path)
{
	add_path(policy, kind, path, CONTAINER_ORIGIN);
}

static struct address_rule *add_range(struct policy *policy, const struct address_range *range,
				      const char *origin)
{
	AUTO_FREE char *text = address_format(range->address);
	struct address_rule *rule = ARRAY_ADD(&policy->addresses);

	*rule = (struct address_rule){ .prefix = range->prefix,
				       .ports = ALL_PORTS,
				       .source = source_of(text, origin) };
	memcpy(rule->address, range->address, sizeof(rule->address));
	return rule;
}

static struct address_range range_of(const char *text)
{
	AUTO_FREE char *with_port = xasprintf(strchr(text, ':') ? "[%s]:1" : "%s:1", text);
	struct destination destination = { 0 };
	struct error unused;

	return destination_parse(with_port, &destination, &unused) == 0 && destination.range_count
		       ? destination.ranges[0]
		       : (struct address_range){ .prefix = 128 };
}

void own_rules_begin(const struct policy *sandbox, struct policy *ret)
{
	const struct address_range ipv4 = range_of("0.0.0.0/0"),
				   resolver = range_of(ENGINES_RESOLVER);

	*ret = (struct policy){ .name = xstrdup(sandbox->name),
				.workspace = xstrdup(sandbox->workspace),
				.home = xstrdup(sandbox->home) };
	add_path(ret, RULE_WRITE, "/", ORIGIN_BUILT_IN);
	add_path(ret, RULE_SOCKET, "/", ORIGIN_BUILT_IN);
	add_range(ret, &(struct address_range){ 0 }, ORIGIN_BUILT_IN);
	add_range(ret, &ipv4, ORIGIN_BUILT_IN);
	add_range(ret, &resolver, ORIGIN_BUILT_IN)->deny = true;
	ARRAY_PUSH(&ret->hosts, (struct host_rule){ .name = xstrdup("*"),
						    .ports = ALL_PORTS,
						    .may_be_private = true,
						    .source = source_of("*", ORIGIN_BUILT_IN) });
}

void own_rules_add_loopback(struct policy *policy)
{
	const struct address_range ipv4 = range_of("127.0.0.1"), ipv6 = range_of("::1");

	add_range(policy, &ipv4, CONTAINER_ORIGIN);
	add_range(policy, &ipv6, CONTAINER_ORIGIN);
}

static void set_bit(uint8_t address[16], unsigned bit)
{
	address[bit / 8] |= 0x80U >> bit % 8;
}

static void add_all_but(struct policy *policy, struct address_range range,
			const struct addresses *left_out)
{
	bool holds_one = false;

	FOR_EACH(address, left_out)
		holds_one |= address_within(address->bytes, range.address, range.prefix);
	if (!holds_one) {
		add_range(policy, &range, CONTAINER_ORIGIN);
	} else if (range.prefix < 128) {
		range.prefix++;
		add_all_but(policy, range, left_out);
		set_bit(range.address, range.prefix - 1U);
		add_all_but(policy, range, left_out);
	}
}

/* Without the addresses at which the host would answer: the gateway's, and the broadcast one. */
static void add_subnet(struct policy *policy, const json_t *subnet)
{
	const struct address_range range = range_of(json_get_text(subnet, "Subnet") ?: "");
	struct address items[4];
	const struct addresses left_out = { items, COUNT_OF(items), COUNT_OF(items) };

	if (!address_is_ipv4(range.address) || range.prefix < IPV4_PREFIX + 8)
		return;
	for (size_t i = 0; i < COUNT_OF(items); i++)
		memcpy(items[i].bytes, range.address, sizeof(range.address));
	set_bit(items[1].bytes, 127);
	for (unsigned bit = range.prefix; bit < 128; bit++)
		set_bit(items[2].bytes, bit);
	address_from_text(json_get_text(subnet, "Gateway") ?: "", &items[3]);
	add_all_but(policy, range, &left_out);
}

void own_rules_add_network(struct policy *policy, const json_t *network)
{
	const json_t *subnet;
	size_t i;

	json_array_foreach(json_object_get(json_object_get(network, "IPAM"), "Config"), i, subnet)
		add_subnet(policy, subnet);
	if (!policy->listen.count)
		ARRAY_PUSH(&policy->listen, ALL_PORTS);
}

/* Crosses one of `missing` off if the mount is that. */
static bool is_a_bind(const struct strlist *names, const struct strlist *binds,
		      struct strlist *missing)
{
	FOR_EACH(bind, missing) {
		if (!strlist_has(names, *bind))
			continue;
		free(*bind);
		*bind = missing->items[--missing->count];
		return true;
	}
	FOR_EACH(name, names)
		FOR_EACH(bind, binds)
			if (path_beneath(*name, *bind))
				return true;
	return false;
}

int own_rules_add_mounts(struct policy *policy, const struct mounts *host,
			 const struct mounts *inside, const struct strlist *binds,
			 struct error *error)
{
	AUTO_STRLIST struct strlist missing = { 0 };

	strlist_add_all(&missing, binds);
	FOR_EACH(mount, inside) {
		AUTO_STRLIST struct strlist names = { 0 };

		mounts_names_of(host, mount->device, mount->root, &names);
		if (is_a_bind(&names, binds, &missing) || !names.count ||
		    names_find("proc sysfs cgroup2", mount->type))
			continue;
		own_rules_add_path(policy, RULE_WRITE, names.items[0]);
		own_rules_add_path(policy, RULE_SOCKET, names.items[0]);
	}
	if (missing.count)
		return fail(
			error, REFUSED,
			"starting a container, because something else is mounted in the place of "
			"%.500s. A link may have replaced it",
			missing.items[0]);
	return 0;
}
