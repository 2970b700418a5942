#include "rules/json.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "rules/json_reader.h"
#include "rules/signing.h"
#include "rules/validate.h"

#define WIRE_VERSION 1

static json_t *with_source(json_t *rule, const struct rule_source *source)
{
	json_object_set_new(rule, "text", json_from_bytes(source->text));
	json_object_set_new(rule, "origin", json_from_bytes(source->origin));
	if (source->reason)
		json_object_set_new(rule, "reason", json_from_bytes(source->reason));
	return rule;
}

static json_t *path_rule_to_json(const struct path_rule *rule)
{
	json_t *json = json_pack("{ss so}", "kind", rule_kind_name(rule->kind), "pattern",
				 json_from_bytes(rule->pattern));

	if (rule_kind_variant(rule->kind))
		json_object_set_new(json, "variant", json_string(rule_kind_variant(rule->kind)));
	if (rule->except.count)
		json_object_set_new(json, "except", json_from_strlist(&rule->except));
	if (rule->files_only)
		json_object_set_new(json, "files_only", json_true());
	return with_source(json, &rule->source);
}

static json_t *ports_to_json(struct port_range ports)
{
	return json_pack("[ii]", ports.first, ports.last);
}

static json_t *address_rule_to_json(const struct address_rule *rule)
{
	char address[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, rule->address, address, sizeof(address));
	return with_source(json_pack("{sb ss si so}", "deny", rule->deny, "address", address,
				     "prefix", rule->prefix, "ports", ports_to_json(rule->ports)),
			   &rule->source);
}

static json_t *host_rule_to_json(const struct host_rule *rule)
{
	json_t *json = json_pack("{sb ss so sb}", "deny", rule->deny, "name", rule->name, "ports",
				 ports_to_json(rule->ports), "private", rule->may_be_private);

	if (rule->methods.count)
		json_object_set_new(json, "methods", json_from_strlist(&rule->methods));
	if (rule->paths.count)
		json_object_set_new(json, "paths", json_from_strlist(&rule->paths));
	if (rule->limits_push)
		json_object_set_new(json, "push", json_from_strlist(&rule->push));
	if (rule->limits_mutations)
		json_object_set_new(json, "mutations", json_from_strlist(&rule->mutations));
	if (rule->expires)
		json_object_set_new(json, "expires", json_integer((json_int_t)rule->expires));
	return with_source(json, &rule->source);
}

static json_t *secret_rule_to_json(const struct secret_rule *rule)
{
	return with_source(json_pack("{so ss so}", "env", json_from_bytes(rule->env), "name",
				     rule->name, "ports", ports_to_json(rule->ports)),
			   &rule->source);
}

static void add_names(json_t *json, const struct policy *policy)
{
	json_t *hosts = json_array(), *secrets = json_array();

	FOR_EACH(rule, &policy->hosts)
		json_array_append_new(hosts, host_rule_to_json(rule));
	FOR_EACH(rule, &policy->secrets)
		json_array_append_new(secrets, secret_rule_to_json(rule));
	json_object_set_new(json, "hosts", hosts);
	json_object_set_new(json, "secrets", secrets);
}

/* So that what does not use a later member can still be read by an earlier daemon. */
static void set_unless_empty(json_t *json, const char *key, const struct strlist *list)
{
	if (list->count)
		json_object_set_new(json, key, json_from_strlist(list));
}

static void add_signing(json_t *json, const struct policy *policy)
{
	json_auto_t *list = json_array();

	FOR_EACH(rule, &policy->signing)
		json_array_append_new(list, with_source(signing_rule_to_json(rule), &rule->source));
	if (policy->signing.count)
		json_object_set(json, "signing", list);
}

json_t *policy_to_json(const struct policy *policy)
{
	json_t *paths = json_array(), *addresses = json_array(), *listen = json_array();

	FOR_EACH(rule, &policy->paths)
		json_array_append_new(paths, path_rule_to_json(rule));
	FOR_EACH(rule, &policy->addresses)
		json_array_append_new(addresses, address_rule_to_json(rule));
	FOR_EACH(ports, &policy->listen)
		json_array_append_new(listen, ports_to_json(*ports));
	json_t *json = json_pack("{si sb so so so}", "v", WIRE_VERSION, "audit", policy->audit,
				 "paths", paths, "addresses", addresses, "listen", listen);
	add_names(json, policy);
	add_signing(json, policy);
	json_object_set_new(json, "name", json_from_bytes(policy->name));
	json_object_set_new(json, "workspace", json_from_bytes(policy->workspace));
	json_object_set_new(json, "original", json_from_bytes(policy->original));
	json_object_set_new(json, "home", json_from_bytes(policy->home));
	json_object_set_new(json, "tmp", json_from_bytes(policy->tmp));
	json_object_set_new(json, "env_keep", json_from_strlist(&policy->env_keep));
	json_object_set_new(json, "env_drop", json_from_strlist(&policy->env_drop));
	json_object_set_new(json, "env_set", json_from_strlist(&policy->env_set));
	json_object_set_new(json, "exec_listed", json_boolean(policy->exec_listed));
	json_object_set_new(json, "memory", json_integer((json_int_t)policy->limits.memory));
	json_object_set_new(json, "pids", json_integer((json_int_t)policy->limits.pids));
	json_object_set_new(json, "cpu_percent",
			    json_integer((json_int_t)policy->limits.cpu_percent));
	json_object_set_new(json, "quiet_paths", json_from_strlist(&policy->quiet_paths));
	json_object_set_new(json, "quiet_peers", json_from_strlist(&policy->quiet_peers));
	json_object_set_new(json, "args", json_from_strlist(&policy->args));
	set_unless_empty(json, "env_from", &policy->env_from);
	set_unless_empty(json, "env_dropped", &policy->env_dropped);
	set_unless_empty(json, "proxies", &policy->proxies);
	return json;
}

json_t *policy_spec_to_json(const struct policy_spec *spec)
{
	json_t *json = json_pack("{si sb sI}", "v", WIRE_VERSION, "audit", spec->audit, "uid",
				 (json_int_t)spec->uid);

	json_object_set_new(json, "policies", json_from_strlist(&spec->policies));
	json_object_set_new(json, "read", json_from_strlist(&spec->read));
	json_object_set_new(json, "write", json_from_strlist(&spec->write));
	json_object_set_new(json, "hosts", json_from_strlist(&spec->hosts));
	json_object_set_new(json, "without", json_from_strlist(&spec->without));
	json_object_set_new(json, "workspace", json_from_bytes(spec->workspace));
	json_object_set_new(json, "mirror_from", json_from_bytes(spec->copy_mapping.from));
	json_object_set_new(json, "mirror_to", json_from_bytes(spec->copy_mapping.to));
	json_object_set_new(json, "mirror_git_dirs",
			    json_from_strlist(&spec->copy_mapping.git_dirs));
	json_object_set_new(json, "home", json_from_bytes(spec->home));
	json_object_set_new(json, "tmp", json_from_bytes(spec->tmp));
	json_object_set_new(json, "command", json_from_bytes(spec->command));
	json_object_set_new(json, "environment", json_from_strlist(&spec->environment));
	if (spec->state)
		json_object_set_new(json, "state", json_from_bytes(spec->state));
	if (spec->private_home)
		json_object_set_new(json, "private_home", json_true());
	set_unless_empty(json, "code_host", &spec->code_host);
	set_unless_empty(json, "logins", &spec->logins);
	set_unless_empty(json, "list", &spec->list);
	set_unless_empty(json, "sockets", &spec->sockets);
	set_unless_empty(json, "listen", &spec->listen);
	set_unless_empty(json, "env_keep", &spec->env_keep);
	set_unless_empty(json, "env_dropped", &spec->env_dropped);
	set_unless_empty(json, "proxies", &spec->proxies);
	return json;
}

static const json_t *take_array(struct reader *reader, const char *key, size_t limit)
{
	const json_t *value = reader_take(reader, key);

	reader->malformed |= !json_is_array(value) || json_array_size(value) > limit;
	return value;
}

static uint64_t take_amount(struct reader *reader, const char *key)
{
	const json_t *value = reader_take(reader, key);

	reader->malformed |= value && !json_is_integer(value);
	return (uint64_t)json_integer_value(value);
}

static bool is_named(enum rule_kind kind, const char *name, const char *variant)
{
	return text_equal(name, rule_kind_name(kind)) &&
	       text_equal(variant ?: "", rule_kind_variant(kind) ?: "");
}

static bool read_path_rule(const json_t *json, struct path_rule *rule)
{
	struct reader reader = { .object = json };
	const char *kind = json_string_value(reader_take(&reader, "kind"));
	AUTO_FREE char *variant = reader_take_text(&reader, "variant");

	while (rule->kind < RULE_KIND_COUNT && !is_named(rule->kind, kind, variant))
		rule->kind++;
	rule->pattern = reader_take_text(&reader, "pattern");
	rule->files_only = reader_take_flag(&reader, "files_only");
	reader_take_list(&reader, "except", &rule->except);
	reader_take_source(&reader, &rule->source);
	return reader_is_done(&reader);
}

static bool read_address_rule(const json_t *json, struct address_rule *rule)
{
	struct reader reader = { .object = json };
	const char *address = json_string_value(reader_take(&reader, "address"));

	rule->deny = reader_take_flag(&reader, "deny");
	rule->prefix = (uint8_t)reader_to_number(&reader, reader_take(&reader, "prefix"), 128);
	rule->ports = reader_to_ports(&reader, reader_take(&reader, "ports"));
	reader_take_source(&reader, &rule->source);
	return reader_is_done(&reader) && address &&
	       inet_pton(AF_INET6, address, rule->address) == 1;
}

static void take_names(struct reader *reader, struct policy *policy)
{
	take_array(reader, "hosts", LIMIT_RESOLVED_HOST_RULES);
	take_array(reader, "secrets", LIMIT_SECRET_HOSTS);
	reader_take(reader, "signing");
	if (!reader->malformed)
		reader->malformed = host_rules_from_json(reader->object, policy) < 0 ||
				    signing_rules_from_json(reader->object, policy) < 0;
}

int network_rules_from_json(const json_t *json, struct policy *into)
{
	const json_t *list = json_object_get(json, "addresses");

	if (list && !json_is_array(list))
		return -EINVAL;
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!read_address_rule(json_array_get(list, i), ARRAY_ADD(&into->addresses)))
			return -EINVAL;
	return host_rules_from_json(json, into) ?: signing_rules_from_json(json, into);
}

static void take_rules(struct reader *reader, struct policy *policy)
{
	const json_t *list = take_array(reader, "paths", LIMIT_RESOLVED_PATH_RULES);

	for (size_t i = 0; !reader->malformed && i < json_array_size(list); i++)
		reader->malformed =
			!read_path_rule(json_array_get(list, i), ARRAY_ADD(&policy->paths));
	list = take_array(reader, "addresses", LIMIT_RESOLVED_ADDRESS_RULES);
	for (size_t i = 0; !reader->malformed && i < json_array_size(list); i++)
		reader->malformed =
			!read_address_rule(json_array_get(list, i), ARRAY_ADD(&policy->addresses));
	list = take_array(reader, "listen", LIMIT_DESTINATIONS);
	for (size_t i = 0; !reader->malformed && i < json_array_size(list); i++)
		ARRAY_PUSH(&policy->listen, reader_to_ports(reader, json_array_get(list, i)));
}

static int finish(struct reader *reader, const char *what, struct error *error)
{
	if (json_integer_value(reader_take(reader, "v")) == WIRE_VERSION && reader_is_done(reader))
		return 0;
	return fail(error, -EINVAL,
		    "the %s is malformed or past a limit; check that cgfence and cgfenced are of "
		    "the same version",
		    what);
}

int policy_from_json(const json_t *json, struct policy *ret, struct error *error)
{
	AUTO_POLICY struct policy policy = { 0 };
	struct reader reader = { .object = json };

	policy.name = reader_take_text(&reader, "name");
	policy.audit = reader_take_flag(&reader, "audit");
	policy.workspace = reader_take_text(&reader, "workspace");
	policy.original = reader_take_text(&reader, "original");
	policy.home = reader_take_text(&reader, "home");
	policy.tmp = reader_take_text(&reader, "tmp");
	take_rules(&reader, &policy);
	take_names(&reader, &policy);
	reader_take_list(&reader, "env_keep", &policy.env_keep);
	reader_take_list(&reader, "env_drop", &policy.env_drop);
	reader_take_list(&reader, "env_set", &policy.env_set);
	reader_take_list(&reader, "env_from", &policy.env_from);
	reader_take_list(&reader, "env_dropped", &policy.env_dropped);
	reader_take_list(&reader, "proxies", &policy.proxies);
	policy.exec_listed = reader_take_flag(&reader, "exec_listed");
	policy.limits.memory = take_amount(&reader, "memory");
	policy.limits.pids = take_amount(&reader, "pids");
	policy.limits.cpu_percent = take_amount(&reader, "cpu_percent");
	reader_take_list(&reader, "quiet_paths", &policy.quiet_paths);
	reader_take_list(&reader, "quiet_peers", &policy.quiet_peers);
	reader_take_list(&reader, "args", &policy.args);
	const int result = finish(&reader, "policy", error) ?: policy_validate(&policy, error);
	if (result < 0)
		return result;
	*ret = policy;
	policy = (struct policy){ 0 };
	return 0;
}

static bool is_absolute(const char *path)
{
	return path && path[0] == '/';
}

int policy_spec_from_json(const json_t *json, struct policy_spec *ret, struct error *error)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };
	struct reader reader = { .object = json };

	reader_take_list(&reader, "policies", &spec.policies);
	reader_take_list(&reader, "read", &spec.read);
	reader_take_list(&reader, "write", &spec.write);
	reader_take_list(&reader, "hosts", &spec.hosts);
	reader_take_list(&reader, "without", &spec.without);
	reader_take_list(&reader, "code_host", &spec.code_host);
	reader_take_list(&reader, "logins", &spec.logins);
	reader_take_list(&reader, "list", &spec.list);
	reader_take_list(&reader, "sockets", &spec.sockets);
	reader_take_list(&reader, "listen", &spec.listen);
	reader_take_list(&reader, "env_keep", &spec.env_keep);
	reader_take_list(&reader, "env_dropped", &spec.env_dropped);
	reader_take_list(&reader, "proxies", &spec.proxies);
	reader_take_list(&reader, "environment", &spec.environment);
	spec.audit = reader_take_flag(&reader, "audit");
	spec.workspace = reader_take_text(&reader, "workspace");
	spec.copy_mapping.from = reader_take_text(&reader, "mirror_from");
	spec.copy_mapping.to = reader_take_text(&reader, "mirror_to");
	reader_take_list(&reader, "mirror_git_dirs", &spec.copy_mapping.git_dirs);
	spec.home = reader_take_text(&reader, "home");
	spec.tmp = reader_take_text(&reader, "tmp");
	spec.state = reader_take_text(&reader, "state");
	spec.private_home = reader_take_flag(&reader, "private_home");
	spec.command = reader_take_text(&reader, "command");
	spec.uid = reader_to_number(&reader, reader_take(&reader, "uid"), UINT32_MAX - 1);
	reader.malformed |= !is_absolute(spec.workspace) || !is_absolute(spec.home) ||
			    (spec.tmp && !is_absolute(spec.tmp)) ||
			    (spec.state && !path_is_normal(spec.state));
	const int result = finish(&reader, "policy request", error);
	if (result < 0)
		return result;
	*ret = spec;
	spec = (struct policy_spec){ 0 };
	return 0;
}
