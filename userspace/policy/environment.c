#include "policy/environment.h"

#include <string.h>

#include "policy/pattern.h"
#include "util/text.h"

static bool any_matches(const struct strlist *patterns, const char *name)
{
	FOR_EACH(pattern, patterns)
		if (pattern_name_matches(*pattern, name))
			return true;
	return false;
}

static bool is_set(const struct policy *policy, const char *name)
{
	FOR_EACH(setting, &policy->env_set) {
		const char *rest = text_after(*setting, name);

		if (rest && *rest == '=')
			return true;
	}
	return false;
}

static bool is_inherited(const struct policy *policy, const char *entry)
{
	AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));

	if (is_set(policy, name) || (policy->tmp && text_equal(name, "TMPDIR")))
		return false;
	/* The matcher would end the name at a slash, which no pattern for a variable holds. */
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '=';
	return !any_matches(&policy->env_drop, name) || any_matches(&policy->env_keep, name);
}

void policy_environment(const struct policy *policy, char *const *inherited, struct strlist *ret)
{
	for (; *inherited; inherited++)
		if (is_inherited(policy, *inherited))
			strlist_add(ret, *inherited);
	if (policy->tmp && !is_set(policy, "TMPDIR"))
		strlist_adopt(ret, xasprintf("TMPDIR=%s", policy->tmp));
	FOR_EACH(setting, &policy->env_set)
		strlist_add(ret, *setting);
}
