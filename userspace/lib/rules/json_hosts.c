#include <errno.h>

#include "rules/json.h"
#include "rules/json_reader.h"

static char *take_name(struct reader *reader, const char *key)
{
	char *name = reader_take_text(reader, key);

	reader->malformed |= !name;
	return name ?: xstrdup("");
}

static bool read_host_rule(const json_t *json, struct host_rule *rule)
{
	struct reader reader = { .object = json };
	const json_t *expires = reader_take(&reader, "expires");

	rule->deny = reader_take_flag(&reader, "deny");
	rule->name = take_name(&reader, "name");
	rule->ports = reader_to_ports(&reader, reader_take(&reader, "ports"));
	rule->may_be_private = reader_take_flag(&reader, "private");
	reader_take_list(&reader, "methods", &rule->methods);
	reader_take_list(&reader, "paths", &rule->paths);
	reader_take_list(&reader, "push", &rule->push);
	rule->limits_push = json_object_get(json, "push") != NULL;
	reader_take_list(&reader, "mutations", &rule->mutations);
	rule->limits_mutations = json_object_get(json, "mutations") != NULL;
	rule->expires = (uint64_t)json_integer_value(expires);
	reader_take_source(&reader, &rule->source);
	return reader_is_done(&reader) && (!expires || json_integer_value(expires) > 0);
}

static bool read_secret_rule(const json_t *json, struct secret_rule *rule)
{
	struct reader reader = { .object = json };

	rule->env = take_name(&reader, "env");
	rule->name = take_name(&reader, "name");
	rule->ports = reader_to_ports(&reader, reader_take(&reader, "ports"));
	reader_take_source(&reader, &rule->source);
	return reader_is_done(&reader);
}

int host_rules_from_json(const json_t *json, struct policy *into)
{
	const json_t *hosts = json_object_get(json, "hosts");
	const json_t *secrets = json_object_get(json, "secrets");

	if (!json_is_object(json) || (hosts && !json_is_array(hosts)) ||
	    (secrets && !json_is_array(secrets)))
		return -EINVAL;
	for (size_t i = 0; i < json_array_size(hosts); i++)
		if (!read_host_rule(json_array_get(hosts, i), ARRAY_ADD(&into->hosts)))
			return -EINVAL;
	for (size_t i = 0; i < json_array_size(secrets); i++)
		if (!read_secret_rule(json_array_get(secrets, i), ARRAY_ADD(&into->secrets)))
			return -EINVAL;
	return 0;
}
