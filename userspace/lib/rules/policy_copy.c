#include "rules/hosts.h"
#include "rules/policy.h"
#include "rules/signing.h"

struct rule_source rule_source_copy(const struct rule_source *source)
{
	return (struct rule_source){
		.text = xstrdup(source->text),
		.origin = xstrdup(source->origin),
		.reason = source->reason ? xstrdup(source->reason) : NULL,
		.kind = source->kind,
	};
}

struct path_rule path_rule_copy(const struct path_rule *rule)
{
	struct path_rule copy = {
		.kind = rule->kind,
		.pattern = xstrdup(rule->pattern),
		.files_only = rule->files_only,
		.source = rule_source_copy(&rule->source),
	};

	strlist_add_all(&copy.except, &rule->except);
	return copy;
}

struct host_rule host_rule_copy(const struct host_rule *rule)
{
	struct host_rule copy = *rule;

	copy.name = xstrdup(rule->name);
	copy.methods = copy.paths = copy.push = copy.mutations = (struct strlist){ 0 };
	strlist_add_all(&copy.methods, &rule->methods);
	strlist_add_all(&copy.paths, &rule->paths);
	strlist_add_all(&copy.push, &rule->push);
	strlist_add_all(&copy.mutations, &rule->mutations);
	copy.source = rule_source_copy(&rule->source);
	return copy;
}

struct secret_rule secret_rule_copy(const struct secret_rule *rule)
{
	return (struct secret_rule){
		.env = xstrdup(rule->env),
		.name = xstrdup(rule->name),
		.ports = rule->ports,
		.source = rule_source_copy(&rule->source),
	};
}

struct signing_rule signing_rule_copy(const struct signing_rule *rule)
{
	struct signing_rule copy = *rule;

	copy.name = xstrdup(rule->name);
	copy.user = rule->user ? xstrdup(rule->user) : NULL;
	copy.alias = rule->alias ? xstrdup(rule->alias) : NULL;
	copy.source = rule_source_copy(&rule->source);
	return copy;
}

void policy_add_rules(struct policy *to, const struct policy *from)
{
	FOR_EACH(rule, &from->paths)
		ARRAY_PUSH(&to->paths, path_rule_copy(rule));
	FOR_EACH(rule, &from->addresses) {
		struct address_rule copy = *rule;

		copy.source = rule_source_copy(&rule->source);
		ARRAY_PUSH(&to->addresses, copy);
	}
	FOR_EACH(rule, &from->hosts)
		ARRAY_PUSH(&to->hosts, host_rule_copy(rule));
	FOR_EACH(ports, &from->listen)
		ARRAY_PUSH(&to->listen, *ports);
}

void policy_copy(const struct policy *from, struct policy *ret)
{
	*ret = (struct policy){
		.name = xstrdup(from->name),
		.audit = from->audit,
		.is_ceiling = from->is_ceiling,
		.unlisted = from->unlisted,
		.workspace = xstrdup(from->workspace),
		.original = from->original ? xstrdup(from->original) : NULL,
		.home = xstrdup(from->home),
		.tmp = from->tmp ? xstrdup(from->tmp) : NULL,
		.exec_listed = from->exec_listed,
		.limits = from->limits,
		.agent = from->agent,
	};
	policy_add_rules(ret, from);
	FOR_EACH(rule, &from->secrets)
		ARRAY_PUSH(&ret->secrets, secret_rule_copy(rule));
	FOR_EACH(rule, &from->signing)
		ARRAY_PUSH(&ret->signing, signing_rule_copy(rule));
	strlist_add_all(&ret->env_keep, &from->env_keep);
	strlist_add_all(&ret->env_drop, &from->env_drop);
	strlist_add_all(&ret->env_set, &from->env_set);
	strlist_add_all(&ret->env_from, &from->env_from);
	strlist_add_all(&ret->env_dropped, &from->env_dropped);
	strlist_add_all(&ret->proxies, &from->proxies);
	strlist_add_all(&ret->quiet_paths, &from->quiet_paths);
	strlist_add_all(&ret->quiet_peers, &from->quiet_peers);
	strlist_add_all(&ret->args, &from->args);
}
