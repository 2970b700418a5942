#include "policy/policy.h"

#include "policy/hosts.h"
#include "policy/pattern.h"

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

void policy_done(struct policy *policy)
{
	free(policy->name);
	free(policy->workspace);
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
	*policy = (struct policy){ 0 };
}

const char *rule_kind_name(enum rule_kind kind)
{
	static const char *const names[RULE_KIND_COUNT] = {
		[RULE_READ] = "read",       [RULE_WRITE] = "write", [RULE_SOCKET] = "socket",
		[RULE_PROTECT] = "protect", [RULE_DENY] = "deny",   [RULE_HIDE] = "hide",
	};

	return names[kind];
}
