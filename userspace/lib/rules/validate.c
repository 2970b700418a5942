#include "rules/validate.h"

#include <errno.h>
#include <string.h>

#include "cgfence/limits.h"
#include "rules/destination.h"
#include "rules/hosts.h"
#include "rules/pattern.h"
#include "rules/signing.h"

bool path_is_normal(const char *path)
{
	AUTO_FREE char *pattern = pattern_from_literal(path ?: "");

	return pattern_is_valid(pattern);
}

static bool text_fits(const char *text, size_t limit)
{
	return text && *text && strlen(text) <= limit;
}

static bool source_is_valid(const struct rule_source *source)
{
	return text_fits(source->text, LIMIT_PATH_BYTES) &&
	       text_fits(source->origin, LIMIT_PATH_BYTES + sizeof(":1048576:1048576")) &&
	       (!source->reason || text_fits(source->reason, LIMIT_REASON_BYTES));
}

static bool path_rule_is_valid(const struct path_rule *rule)
{
	if (rule->kind >= RULE_KIND_COUNT || !rule->pattern || !source_is_valid(&rule->source))
		return false;
	if (rule->pattern[0] == '@')
		return rule->kind == RULE_SOCKET && !rule->except.count && !rule->files_only &&
		       text_fits(rule->pattern + 1, ABSTRACT_NAME_BYTES);
	FOR_EACH(except, &rule->except)
		if (!pattern_is_valid(*except) || pattern_leaves_out(*except))
			return false;
	return pattern_is_valid(rule->pattern);
}

static int check_count(size_t count, size_t limit, const char *what, struct error *error)
{
	if (count <= limit)
		return 0;
	return fail(error, -E2BIG,
		    "the policy comes to %zu %s, and the limit is %zu; merge some into wider rules",
		    count, what, limit);
}

static int validate_paths(const struct policy *policy, struct error *error)
{
	size_t patterns = 0, excepts = 0;

	FOR_EACH(rule, &policy->paths) {
		if (!path_rule_is_valid(rule))
			return fail(error, -EINVAL, "path rule %td of the policy is malformed",
				    rule - policy->paths.items + 1);
		patterns += path_rule_is_pattern(rule);
		excepts += rule->except.count;
	}
	return check_count(policy->paths.count, LIMIT_RESOLVED_PATH_RULES, "path rules", error)
		       ?: check_count(patterns, LIMIT_RESOLVED_PATTERNS, "patterns", error)
		       ?: check_count(excepts, LIMIT_RESOLVED_PATH_RULES, "exceptions", error);
}

static bool ports_are_valid(struct port_range ports)
{
	return ports.first && ports.first <= ports.last;
}

static int validate_network(const struct policy *policy, struct error *error)
{
	FOR_EACH(rule, &policy->addresses)
		if (rule->prefix > 128 || !address_is_network(rule->address, rule->prefix) ||
		    !ports_are_valid(rule->ports) || !source_is_valid(&rule->source))
			return fail(error, -EINVAL, "address rule %td of the policy is malformed",
				    rule - policy->addresses.items + 1);
	FOR_EACH(ports, &policy->listen)
		if (!ports_are_valid(*ports))
			return fail(error, -EINVAL, "a `listen` port of the policy is malformed");
	return check_count(policy->addresses.count, LIMIT_RESOLVED_ADDRESS_RULES, "address rules",
			   error)
		       ?: check_count(policy->listen.count, LIMIT_DESTINATIONS,
				      "ports to listen on", error);
}

static bool all_are(const struct strlist *list, bool (*is_valid)(const char *))
{
	FOR_EACH(item, list)
		if (!is_valid(*item))
			return false;
	return list->count <= LIMIT_REQUEST_PATTERNS;
}

static bool host_rule_is_valid(const struct host_rule *rule)
{
	return host_pattern_is_valid(rule->name) && ports_are_valid(rule->ports) &&
	       source_is_valid(&rule->source) && all_are(&rule->methods, http_method_is_valid) &&
	       all_are(&rule->paths, http_path_pattern_is_valid) &&
	       all_are(&rule->push, ref_pattern_is_valid) &&
	       all_are(&rule->mutations, mutation_name_is_valid) &&
	       (rule->paths.count || !rule->limits_mutations) &&
	       !(rule->deny && (rule->may_be_private || host_rule_limits_requests(rule)));
}

static int validate_names(const struct policy *policy, struct error *error)
{
	FOR_EACH(rule, &policy->hosts)
		if (!host_rule_is_valid(rule))
			return fail(error, -EINVAL, "host rule %td of the policy is malformed",
				    rule - policy->hosts.items + 1);
	FOR_EACH(rule, &policy->secrets)
		if (!text_fits(rule->env, LIMIT_PATH_BYTES) || strchr(rule->env, '=') ||
		    !host_pattern_is_valid(rule->name) || !ports_are_valid(rule->ports) ||
		    !source_is_valid(&rule->source))
			return fail(error, -EINVAL, "a secret of the policy is malformed");
	FOR_EACH(rule, &policy->signing)
		if (!signing_rule_is_valid(rule) || !ports_are_valid(rule->ports) ||
		    !source_is_valid(&rule->source) ||
		    policy->signing.count > LIMIT_RESOLVED_SIGNING_RULES)
			return fail(
				error, -EINVAL,
				"the policy's `ssh` and `gpg` entries are malformed or too many");
	return check_count(policy->hosts.count, LIMIT_RESOLVED_HOST_RULES, "host rules", error)
		       ?: check_count(policy->secrets.count, LIMIT_SECRET_HOSTS, "hosts of secrets",
				      error);
}

static int validate_variables(const struct strlist *list, bool with_values, struct error *error)
{
	FOR_EACH(entry, list)
		if (!strcspn(*entry, "=") || (strchr(*entry, '=') != NULL) != with_values)
			return fail(error, -EINVAL, "an `env` entry of the policy is malformed");
	return check_count(list->count, LIMIT_ENV_RULES, "entries in an `env` list", error);
}

static int validate_extras(const struct policy *policy, struct error *error)
{
	const struct limits *limits = &policy->limits;

	if (limits->memory > LIMIT_MEMORY_BYTES || limits->pids > LIMIT_PIDS ||
	    limits->cpu_percent > 100ULL * LIMIT_CPUS)
		return fail(error, -EINVAL, "one of the policy's `limits` is out of range");
	FOR_EACH(pattern, &policy->quiet_paths)
		if (!pattern_is_valid(*pattern))
			return fail(error, -EINVAL, "a `quiet` path of the policy is malformed");
	FOR_EACH(peer, &policy->quiet_peers)
		if (!text_fits(*peer, LIMIT_PATH_BYTES))
			return fail(error, -EINVAL, "a `quiet` host of the policy is malformed");
	FOR_EACH(path, &policy->env_from)
		if (!path_is_normal(*path) || policy->env_from.count > LIMIT_ENV_FILES)
			return fail(error, -EINVAL, "`env.from` takes at most %d plain paths",
				    LIMIT_ENV_FILES);
	const int result =
		check_count(policy->quiet_paths.count + policy->quiet_peers.count,
			    4 * (size_t)LIMIT_QUIET_RULES, "`quiet` paths and hosts", error);
	return result ?: check_count(policy->args.count, LIMIT_ARGS, "`args`", error);
}

int policy_validate(const struct policy *policy, struct error *error)
{
	if (!text_fits(policy->name, LIMIT_POLICY_NAME_BYTES))
		return fail(error, -EINVAL, "the policy's name is empty or too long");
	if (!path_is_normal(policy->workspace) || !path_is_normal(policy->home) ||
	    (policy->original && !path_is_normal(policy->original)) ||
	    (policy->tmp && !path_is_normal(policy->tmp)))
		return fail(error, -EINVAL,
			    "the policy's workspace, home and tmp must be plain absolute paths");
	return validate_paths(policy, error)
		       ?: validate_network(policy, error) ?: validate_extras(policy, error)
		       ?: validate_names(policy, error)
		       ?: validate_variables(&policy->env_keep, false, error)
		       ?: validate_variables(&policy->env_drop, false, error)
		       ?: validate_variables(&policy->env_dropped, false, error)
		       ?: validate_variables(&policy->proxies, false, error)
		       ?: validate_variables(&policy->env_set, true, error);
}
