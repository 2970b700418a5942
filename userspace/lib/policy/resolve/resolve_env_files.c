/* `env.from`: which files may be read. */
#include <errno.h>
#include <string.h>

#include "policy/resolve/policy_resolver.h"
#include "rules/pattern.h"

static int add_file(struct policy_resolver *resolver, const struct entry *entry)
{
	const char *text = entry->source.text, *rest;
	AUTO_RESOLUTION struct resolution route = { 0 };
	AUTO_FREE char *pattern = NULL;
	const int result = expand_pattern(&resolver->variables, text, &pattern, resolver->error);

	if (result == -ENOKEY)
		resolver_note(resolver, "%s: from %s is left out: %s", entry->source.origin, text,
			      resolver->error->text);
	if (result < 0)
		return result == -EINVAL ? blame(entry->source.origin, result, resolver->error) : 0;
	AUTO_FREE char *path = pattern_split(pattern, &rest);
	resolution_follow(&resolver->cache, path, &route);
	const bool is_nearby = text_is_relative(text) || strstr(text, "${workspace}");
	const struct link_verdict verdict =
		links_judge(resolver, &route, is_nearby ? LINKS_NEARBY : LINKS_NAMED);
	if (verdict.doubt || !route.target) {
		AUTO_FREE char *reason = verdict.doubt ? link_verdict_text(verdict) : NULL;

		resolver_note(resolver, "%s: from %s is left out: %s; if you mean %s, name that",
			      entry->source.origin, text, reason ?: "its links form a loop",
			      route.target ?: "another file");
		return 0;
	}
	strlist_add(&resolver->policy.env_from, route.target);
	return 0;
}

int resolve_env_files(struct policy_resolver *resolver)
{
	int result = 0;

	FOR_EACH(file, &resolver->set.parents_first)
		FOR_EACH(entry, &(*file)->content.lists[LIST_ENV_FROM])
			if (result == 0 && !entry->dropped)
				result = add_file(resolver, entry);
	return result;
}
