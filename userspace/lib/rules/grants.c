#include "rules/grants.h"

#include "rules/find_rule.h"
#include "rules/pattern.h"

static bool can_be_lifted(const struct path_rule *rule, enum rule_kind by)
{
	if (rule->source.kind == SOURCE_BUILT_IN)
		return false;
	return rule->kind == RULE_DENY || rule->kind == RULE_HIDE ||
	       (rule_protects(rule->kind) && rule->kind != RULE_PROTECT_SPECIAL &&
		by == RULE_WRITE);
}

/* Only restrictions that hold for the path itself give way; those further down stay. */
static void lift(struct policy *policy, const struct path_rule *granted)
{
	const char *rest;
	AUTO_FREE char *path = pattern_split(granted->pattern, &rest);

	for (size_t i = 0, count = policy->paths.count; i < count && !*rest; i++) {
		struct path_rule *rule = &policy->paths.items[i];

		if (!can_be_lifted(rule, granted->kind) || !path_rule_covers(rule, path, false))
			continue;
		strlist_add(&rule->except, granted->pattern);
		/* The folder around it may be writable, but only reading was granted. */
		if (granted->kind == RULE_READ)
			ARRAY_PUSH(&policy->paths,
				   (struct path_rule){ .kind = RULE_PROTECT,
						       .pattern = xstrdup(granted->pattern),
						       .files_only = rule->files_only,
						       .source = rule_source_copy(&rule->source) });
	}
}

static bool grant_is_in_force(const struct granted_rules *grant, uint64_t moment)
{
	return grant->expires == NEVER || grant->expires > moment;
}

static void lift_all(struct policy *policy, const struct grant_list *grants, uint64_t moment,
		     enum rule_kind kind)
{
	FOR_EACH(grant, grants)
		FOR_EACH(rule, &grant->rules.paths)
			if (rule->kind == kind && !path_rule_is_folder_only(rule) &&
			    grant_is_in_force(grant, moment))
				lift(policy, rule);
}

void policy_with_grants(const struct policy *policy, const struct grant_list *grants,
			uint64_t moment, struct policy *ret)
{
	policy_copy(policy, ret);
	FOR_EACH(grant, grants)
		if (grant_is_in_force(grant, moment))
			policy_add_rules(ret, &grant->rules);
	/* Writing last, so that it also lifts what a grant to read left protected. */
	lift_all(ret, grants, moment, RULE_READ);
	lift_all(ret, grants, moment, RULE_WRITE);
}

int grant_list_from_json(const json_t *list, struct grant_list *ret, struct error *error)
{
	int result = 0;

	for (size_t i = 0; result == 0 && i < json_array_size(list); i++) {
		const json_t *json = json_array_get(list, i);
		struct granted_rules *grant = ARRAY_ADD(ret);

		grant->expires = (uint64_t)json_get_integer(json, "expires");
		result = policy_from_json(json_object_get(json, "rules"), &grant->rules, error);
	}
	return result;
}

void grant_list_done(struct grant_list *grants)
{
	FOR_EACH(grant, grants)
		policy_done(&grant->rules);
	free(grants->items);
}
