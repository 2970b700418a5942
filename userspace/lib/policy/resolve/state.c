#include "policy/resolve/state.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/git_id.h"
#include "base/text.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/survey/paths.h"
#include "rules/pattern.h"

#define STEM_BYTES 16
#define DIGEST_DIGITS 24
#define OTHERS_REASON "Each project's state is for its own sandboxes alone."
#define LINKED_REASON "It may be a link into a cache that you use outside."

/* A sandbox can choose folders' names, so the digest has to resist collisions. */
char *state_folder_of(const char *store, const char *project)
{
	AUTO_BUFFER struct buffer stem = { 0 };
	char digest[GIT_ID_BYTES];

	for (const char *at = basename(project); *at && stem.length < STEM_BYTES; at++)
		if (isalnum((unsigned char)*at) || (stem.length && strchr("-_", *at)))
			buffer_add_byte(&stem, *at);
	git_object_id("project", project, strlen(project), true, digest);
	return xasprintf("%s/%s-%.*s", store, stem.length ? stem.data : "project", DIGEST_DIGITS,
			 digest);
}

static char *find_project(struct policy_resolver *resolver)
{
	const struct strlist *stores = resolver_set(resolver, SET_GIT_STORE);

	if (!stores->count)
		return xstrdup(resolver->policy.workspace);
	return text_equal(basename(stores->items[0]), ".git") ? place_parent(stores->items[0])
							      : xstrdup(stores->items[0]);
}

static bool is_wanted(const struct policy_resolver *resolver)
{
	FOR_EACH_FILE(file, &resolver->set)
		for (enum list list = 0; list < LIST_EXTENDS; list++)
			FOR_EACH(entry, &file->content.lists[list])
				if (!entry->dropped && (list == LIST_CACHES ||
							strstr(entry->source.text, "${state}") ||
							strstr(entry->value ?: "", "${state}")))
					return true;
	return resolver->policy.private_home;
}

static char *named_store(const struct policy_resolver *resolver)
{
	AUTO_FREE char *joined = xasprintf("%s" STATES_DIR, resolver->policy.home);

	return path_tidy(joined);
}

int resolve_state(struct policy_resolver *resolver)
{
	struct policy *policy = &resolver->policy;

	policy->private_home =
		resolver->request->private_home || resolver->set.home == HOME_PRIVATE;
	if (!policy->tmp || !is_wanted(resolver))
		return 0;
	AUTO_FREE char *named = named_store(resolver);
	AUTO_FREE char *store = resolution_target(&resolver->cache, named);

	policy->project = find_project(resolver);
	policy->state = resolver->request->state ? path_tidy(resolver->request->state)
						 : state_folder_of(store, policy->project);
	resolver->variables.state = policy->state;
	return 0;
}

static struct path_rule built_in(const struct policy_resolver *resolver, enum rule_kind kind,
				 const char *path, const char *reason)
{
	return (struct path_rule){
		.kind = kind,
		.pattern = pattern_from_literal(path),
		.source = { path_abbreviate(path, resolver->policy.home), xstrdup(BUILT_IN),
			    reason ? xstrdup(reason) : NULL, SOURCE_BUILT_IN },
	};
}

int state_grant_home(struct policy_resolver *resolver)
{
	if (!resolver->policy.private_home || !resolver->policy.state)
		return 0;
	AUTO_FREE char *home = xasprintf("%s" STATE_HOME, resolver->policy.state);
	AUTO(path_rule_done) struct path_rule rule = built_in(resolver, RULE_WRITE, home, NULL);

	return resolver_emit(resolver, &rule);
}

int state_close_others(struct policy_resolver *resolver)
{
	const char *state = resolver->policy.state;
	AUTO_FREE char *named = named_store(resolver);
	AUTO_FREE char *store = resolution_target(&resolver->cache, named);
	AUTO(path_rule_done)
	struct path_rule others = built_in(resolver, RULE_DENY, named, OTHERS_REASON);
	const char *own = state ? path_beneath(state, store) : NULL;

	if (own && *own)
		strlist_adopt(&others.except, pattern_join(named, own));
	const int result = relink_restriction(resolver, &others);
	if (result < 0 || !state)
		return result;
	AUTO_FREE char *cache = xasprintf("%s" STATE_CACHE, state);
	AUTO(path_rule_done)
	struct path_rule linked = built_in(resolver, RULE_PROTECT_LINKED, cache, LINKED_REASON);
	return resolver_emit(resolver, &linked);
}

static bool is_set(const struct policy *policy, const char *start)
{
	FOR_EACH(setting, &policy->env_set)
		if (text_after(*setting, start))
			return true;
	return false;
}

/* The XDG variables too, since the caller's would lead back to the real home. */
void state_move_home(struct policy_resolver *resolver)
{
	static const char *const places[][2] = { { "HOME=", "" },
						 { "XDG_CONFIG_HOME=", "/.config" },
						 { "XDG_DATA_HOME=", "/.local/share" } };
	struct policy *policy = &resolver->policy;

	for (size_t i = 0; policy->private_home && policy->state && i < COUNT_OF(places); i++)
		if (!is_set(policy, places[i][0]))
			strlist_adopt(&policy->env_set,
				      xasprintf("%s%s" STATE_HOME "%s", places[i][0], policy->state,
						places[i][1]));
}

static int expand_path(struct policy_resolver *resolver, const char *text, char **ret)
{
	AUTO_FREE char *pattern = NULL;
	const int result = expand_pattern(&resolver->variables, text, &pattern, resolver->error);
	const char *rest;

	if (result == 0)
		*ret = pattern_split(pattern, &rest);
	return result;
}

int resolve_cache(struct policy_resolver *resolver, const struct entry *entry)
{
	AUTO_RESOLUTION struct resolution route = { 0 };
	AUTO_FREE char *from = NULL;
	AUTO_FREE char *needless_in = NULL;
	int result = expand_path(resolver, entry->source.text, &from);

	if (result == 0 && entry->when.count)
		result = expand_path(resolver, entry->when.items[0], &needless_in);
	if (result < 0)
		return result == -EINVAL ? blame(entry->source.origin, result, resolver->error) : 0;
	resolution_follow(&resolver->cache, from, &route);
	if (!resolver->policy.state || !route.target ||
	    links_judge(resolver, &route, LINKS_NAMED).doubt ||
	    (needless_in && path_beneath(resolver->policy.workspace, needless_in)))
		return 0;
	struct shared_cache *cache = ARRAY_ADD(&resolver->policy.caches);
	cache->from = TAKE(route.target);
	cache->to = xstrdup(entry->value);
	strlist_add_all(&cache->copied, &entry->all_but);
	return 0;
}
