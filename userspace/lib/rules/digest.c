#include "rules/digest.h"

#include <string.h>

static void drop_sources(json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *rule = json_array_get(list, i);

		json_object_del(rule, "text");
		json_object_del(rule, "origin");
		json_object_del(rule, "reason");
	}
}

json_t *rules_to_json(const struct policy *policy)
{
	json_t *rules = policy_to_json(policy);
	AUTO_STRLIST struct strlist names = { 0 };
	const char *key;
	json_t *member;

	json_object_del(rules, "env_dropped");
	json_object_del(rules, "proxies");
	json_object_foreach(rules, key, member)
		drop_sources(member);
	FOR_EACH(setting, &policy->env_set)
		strlist_adopt(&names, xstrndup(*setting, strcspn(*setting, "=")));
	json_object_set_new(rules, "env_set", json_from_strlist(&names));
	return rules;
}
