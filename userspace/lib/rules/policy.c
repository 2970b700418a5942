#include "rules/policy.h"

#include "rules/hosts.h"
#include "rules/pattern.h"

struct rule_source rule_source_copy(const struct rule_source *source)
{
	return (struct rule_source){
		.text = xstrdup(source->text),
		.origin = xstrdup(source->origin),
		.reason = source->reason ? xstrdup(source->reason) : NULL,
	};
}

void rule_source_done(struct rule_source *source)
{
	free(source->text);
	free(source->origin);
	free(source->reason);
	*source = (struct rule_source){ 0 };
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

void path_rule_done(struct path_rule *rule)
{
	free(TAKE(rule->pattern));
	strlist_done(&rule->except);
	rule_source_done(&rule->source);
}

bool path_rule_is_pattern(const struct path_rule *rule)
{
	return rule->except.count ||
	       (rule->pattern[0] == '/' && pattern_has_wildcard(rule->pattern));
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
	strlist_add_all(&ret->env_keep, &from->env_keep);
	strlist_add_all(&ret->env_drop, &from->env_drop);
	strlist_add_all(&ret->env_set, &from->env_set);
	strlist_add_all(&ret->quiet_paths, &from->quiet_paths);
	strlist_add_all(&ret->quiet_peers, &from->quiet_peers);
	strlist_add_all(&ret->args, &from->args);
}

void policy_done(struct policy *policy)
{
	free(policy->name);
	free(policy->workspace);
	free(policy->original);
	free(policy->home);
	free(policy->tmp);
	FOR_EACH(rule, &policy->paths)
		path_rule_done(rule);
	free(policy->paths.items);
	FOR_EACH(rule, &policy->addresses)
		rule_source_done(&rule->source);
	free(policy->addresses.items);
	FOR_EACH(rule, &policy->hosts)
		host_rule_done(rule);
	free(policy->hosts.items);
	FOR_EACH(rule, &policy->secrets)
		secret_rule_done(rule);
	free(policy->secrets.items);
	free(policy->listen.items);
	strlist_done(&policy->env_keep);
	strlist_done(&policy->env_drop);
	strlist_done(&policy->env_set);
	strlist_done(&policy->quiet_paths);
	strlist_done(&policy->quiet_peers);
	strlist_done(&policy->args);
	*policy = (struct policy){ 0 };
}

const char *rule_kind_name(enum rule_kind kind)
{
	static const char *const names[RULE_KIND_COUNT] = {
		[RULE_READ] = "read",
		[RULE_WRITE] = "write",
		[RULE_SOCKET] = "socket",
		[RULE_PROTECT] = "protect",
		[RULE_DENY] = "deny",
		[RULE_HIDE] = "hide",
		[RULE_EXEC_ALLOW] = "exec.allow",
		[RULE_EXEC_DENY] = "exec.deny",
		[RULE_PROTECT_SPECIAL] = "protect",
		[RULE_PROTECT_UNLESS_MADE] = "protect",
		[RULE_REPORT] = "report",
		[RULE_REPORT_LINKS] = "report",
		[RULE_REPORT_GIT] = "report",
	};

	return names[kind];
}

const char *rule_kind_variant(enum rule_kind kind)
{
	static const char *const variants[RULE_KIND_COUNT] = {
		[RULE_PROTECT_SPECIAL] = "special",
		[RULE_PROTECT_UNLESS_MADE] = "unless_made",
		[RULE_REPORT_LINKS] = "link",
		[RULE_REPORT_GIT] = "git",
	};

	return variants[kind];
}
