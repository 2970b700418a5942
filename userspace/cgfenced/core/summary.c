#include "cgfenced/core/summary.h"

#include <errno.h>

#include "cgfence/limits.h"

static bool read_destination(json_t *rule, char **ret_name, struct port_range *ret_ports)
{
	int first = 0, last = 0;
	const int result = json_unpack(rule, "{s[ii]}", "ports", &first, &last);

	*ret_name = json_to_bytes(json_object_get(rule, "name"));
	*ret_ports = (struct port_range){ (uint16_t)first, (uint16_t)last };
	return result == 0 && *ret_name;
}

static bool read_host_rule(json_t *json, struct host_rule *rule)
{
	rule->deny = json_is_true(json_object_get(json, "deny"));
	rule->may_be_private = json_is_true(json_object_get(json, "private"));
	rule->expires = (uint64_t)json_get_integer(json, "expires");
	/* Any limit on requests leads the rule's ports to the gateway, which knows the details. */
	rule->limits_push = json_object_get(json, "push") ||
			    json_array_size(json_object_get(json, "methods")) ||
			    json_array_size(json_object_get(json, "paths"));
	return read_destination(json, &rule->name, &rule->ports);
}

bool summary_add_hosts(const json_t *json, struct policy *into)
{
	const json_t *hosts = json_object_get(json, "hosts");
	const json_t *secrets = json_object_get(json, "secrets");
	bool valid = json_array_size(hosts) <= LIMIT_RESOLVED_HOST_RULES &&
		     json_array_size(secrets) <= LIMIT_SECRET_HOSTS;

	for (size_t i = 0; valid && i < json_array_size(hosts); i++)
		valid = read_host_rule(json_array_get(hosts, i), ARRAY_ADD(&into->hosts));
	for (size_t i = 0; valid && i < json_array_size(secrets); i++) {
		struct secret_rule *secret = ARRAY_ADD(&into->secrets);

		valid = read_destination(json_array_get(secrets, i), &secret->name, &secret->ports);
	}
	return valid;
}

int summary_read(const json_t *json, struct policy *ret, struct error *error)
{
	*ret = (struct policy){
		.name = json_to_bytes(json_object_get(json, "name")),
		.audit = json_is_true(json_object_get(json, "audit")),
		.workspace = json_to_bytes(json_object_get(json, "workspace")),
		.original = json_to_bytes(json_object_get(json, "original")),
		.home = json_to_bytes(json_object_get(json, "home")),
		.tmp = json_to_bytes(json_object_get(json, "tmp")),
		.limits = { (uint64_t)json_get_integer(json, "memory"),
			    (uint64_t)json_get_integer(json, "pids"),
			    (uint64_t)json_get_integer(json, "cpu_percent") },
	};
	if (ret->name && ret->workspace && ret->workspace[0] == '/' && summary_add_hosts(json, ret))
		return 0;
	return fail(error, -EINVAL,
		    "the policy is malformed or past a limit; check that cgfence and cgfenced are "
		    "of the same version");
}

void summary_done(struct policy *summary)
{
	free(summary->name);
	free(summary->workspace);
	free(summary->original);
	free(summary->home);
	free(summary->tmp);
	FOR_EACH(rule, &summary->hosts)
		free(rule->name);
	free(summary->hosts.items);
	FOR_EACH(secret, &summary->secrets)
		free(secret->name);
	free(summary->secrets.items);
	*summary = (struct policy){ 0 };
}
