#include "rules/policy.h"

#include "rules/hosts.h"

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

void host_rule_done(struct host_rule *rule)
{
	free(TAKE(rule->name));
	strlist_done(&rule->methods);
	strlist_done(&rule->paths);
	strlist_done(&rule->push);
	strlist_done(&rule->mutations);
	rule_source_done(&rule->source);
}

void secret_rule_done(struct secret_rule *rule)
{
	free(TAKE(rule->env));
	free(TAKE(rule->name));
	rule_source_done(&rule->source);
}

void signing_rule_done(struct signing_rule *rule)
{
	free(TAKE(rule->name));
	free(TAKE(rule->user));
	free(TAKE(rule->alias));
	rule_source_done(&rule->source);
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
	FOR_EACH(rule, &policy->signing)
		signing_rule_done(rule);
	free(policy->signing.items);
	free(policy->listen.items);
	strlist_done(&policy->env_keep);
	strlist_done(&policy->env_drop);
	strlist_done(&policy->env_set);
	strlist_done(&policy->env_from);
	strlist_done(&policy->env_dropped);
	strlist_done(&policy->proxies);
	strlist_done(&policy->quiet_paths);
	strlist_done(&policy->quiet_peers);
	strlist_done(&policy->args);
	free(policy->state);
	free(policy->project);
	free(policy->code_host);
	strlist_done(&policy->code_host_urls);
	strlist_done(&policy->logins);
	FOR_EACH(cache, &policy->caches) {
		free(cache->from);
		free(cache->to);
		strlist_done(&cache->copied);
	}
	free(policy->caches.items);
	*policy = (struct policy){ 0 };
}
