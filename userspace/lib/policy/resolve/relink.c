#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "policy/resolve/policy_resolver.h"
#include "rules/pattern.h"

static bool patterns_are_valid(const struct path_rule *rule)
{
	FOR_EACH(except, &rule->except)
		if (!pattern_is_valid(*except))
			return false;
	return rule->pattern[0] == '@' || pattern_is_valid(rule->pattern);
}

int resolver_emit(struct policy_resolver *resolver, struct path_rule *rule)
{
	struct path_rule *added = ARRAY_ADD(&resolver->policy.paths);

	*added = *rule;
	*rule = (struct path_rule){ 0 };
	if (!patterns_are_valid(added))
		return fail(resolver->error, -ENAMETOOLONG,
			    "%s: \"%.200s\" leads to a path of more than %d bytes or %d names; "
			    "shorten it, or the symlinks on its way",
			    added->source.origin, added->source.text, LIMIT_PATH_BYTES - 1,
			    LIMIT_PATH_DEPTH);
	return resolver_count(resolver, added, resolver->policy.paths.count);
}

int resolver_count(struct policy_resolver *resolver, const struct path_rule *rule, size_t rules)
{
	resolver->excepts += rule->except.count;
	/* A grant's excepts are counted when it is collected and again when it is added. */
	if (rules <= LIMIT_RESOLVED_PATH_RULES &&
	    resolver->excepts <= 2 * LIMIT_RESOLVED_PATH_RULES)
		return 0;
	return fail(
		resolver->error, -E2BIG,
		"%s: the policies come to more than %d path rules or exceptions; merge some into "
		"wider rules",
		rule->source.origin, LIMIT_RESOLVED_PATH_RULES);
}

bool relink_excepts(const struct strlist *excepts, const char *from, const char *to,
		    struct strlist *ret)
{
	FOR_EACH(except, excepts) {
		AUTO_STRLIST struct strlist tails = { 0 };

		if (pattern_covers(*except, from))
			return false;
		if (text_equal(from, to)) {
			strlist_add(ret, *except);
			continue;
		}
		pattern_remainders(*except, from, &tails);
		FOR_EACH(tail, &tails)
			strlist_adopt(ret, pattern_join(to, *tail));
	}
	return true;
}

/* An except that is a link narrows a grant at its target too, and widens only if it is trusted. */
static void add_except_targets(struct policy_resolver *resolver, const struct path_rule *rule,
			       struct strlist *ret)
{
	FOR_EACH(except, &rule->except) {
		AUTO_RESOLUTION struct resolution route = { 0 };
		const char *rest;
		AUTO_FREE char *path = pattern_split(*except, &rest);

		resolution_follow(&resolver->cache, path, &route);
		if (!route.links.count || !route.target ||
		    (rule_restricts(rule->kind) &&
		     links_judge(resolver, &route, LINKS_NAMED).doubt))
			continue;
		AUTO_FREE char *target = pattern_join(route.target, rest);
		if (!strlist_has(ret, target))
			strlist_add(ret, target);
	}
}

bool relink_grant(struct policy_resolver *resolver, struct draft *draft)
{
	AUTO_STRLIST struct strlist excepts = { 0 };
	struct path_rule *rule = &draft->rule;
	const char *rest;
	AUTO_FREE char *path = pattern_split(rule->pattern, &rest);

	resolution_follow(&resolver->cache, path, &draft->route);
	if (!draft->route.target) {
		resolver_note(resolver, "%s: %s %s is left out: its symlinks form a loop",
			      rule->source.origin, rule_kind_name(rule->kind), rule->source.text);
		return false;
	}
	if (!relink_excepts(&rule->except, path, draft->route.target, &excepts))
		return false;
	add_except_targets(resolver, rule, &excepts);
	strlist_done(&rule->except);
	rule->except = excepts;
	excepts = (struct strlist){ 0 };
	char *pattern = pattern_join(draft->route.target, rest);
	free(rule->pattern);
	rule->pattern = pattern;
	return true;
}

/* The kernel knows a process's folder by its number, so a restriction is put on all of them. */
static void name_every_process(char **pattern)
{
	const char *self = path_beneath(*pattern, "/proc/self");
	const char *thread = path_beneath(*pattern, "/proc/thread-self");

	if (self || thread) {
		char *wider = xasprintf("/proc/*%s%s", self ? "" : "/task/*", self ?: thread);

		free(*pattern);
		*pattern = wider;
	}
}

static int restrict_at(struct policy_resolver *resolver, const struct path_rule *rule,
		       const char *from, const char *to, const char *rest)
{
	AUTO(path_rule_done)
	struct path_rule moved = { .kind = rule->kind, .files_only = rule->files_only };

	if (!relink_excepts(&rule->except, from, to, &moved.except))
		return 0;
	add_except_targets(resolver, rule, &moved.except);
	moved.pattern = pattern_join(to, rest);
	moved.source = rule_source_copy(&rule->source);
	name_every_process(&moved.pattern);
	FOR_EACH(except, &moved.except)
		name_every_process(except);
	return resolver_emit(resolver, &moved);
}

/* Whether a repository or a sandbox may have put one of the links there. */
static bool crosses_a_project(const struct policy_resolver *resolver,
			      const struct resolution *route)
{
	const struct strlist *const places[] = { &resolver->starts, &resolver->sets[SET_GIT_DIRS] };

	FOR_EACH(crossing, &route->links)
		for (size_t i = 0; i < COUNT_OF(places); i++)
			FOR_EACH(folder, places[i])
				if (path_beneath(crossing->link, *folder))
					return true;
	return false;
}

/*
 * With a tracked `.vscode -> .` the files at the top are that folder's, so they stay protected.
 * What the survey finds can be in a repository that a sandbox made, and was never out of its reach.
 */
static bool would_freeze_a_start(const struct policy_resolver *resolver,
				 const struct path_rule *rule, const char *target,
				 const char *pattern)
{
	const bool is_surveyed = text_path_set(rule->source.text) != SET_NONE;

	/* The links of a built-in rule or of the home are the user's, even under --workspace ~. */
	if (!is_surveyed && !text_is_relative(rule->source.text))
		return false;
	FOR_EACH(start, &resolver->starts)
		if (pattern_covers(pattern, *start) && (is_surveyed || !text_equal(target, *start)))
			return rule->kind == RULE_PROTECT && !rule->files_only;
	return false;
}

/* A project's link must not keep a sandbox from starting, or from changing anything. */
static int restrict_through(struct policy_resolver *resolver, const struct path_rule *rule,
			    const struct resolution *route, const char *from, const char *to,
			    const char *rest)
{
	AUTO_FREE char *pattern = pattern_join(to, rest);
	const bool is_too_long = !pattern_is_valid(pattern);
	const bool freezes = !is_too_long && would_freeze_a_start(resolver, rule, to, pattern);

	if (!(is_too_long || freezes) || !crosses_a_project(resolver, route))
		return restrict_at(resolver, rule, from, to, rest);
	resolver_note(resolver,
		      "%s: %s %s does not hold where the symlink %s leads, as that %s; "
		      "remove the link unless it is yours",
		      rule->source.origin, rule_kind_name(rule->kind), rule->source.text,
		      route->links.items[0].link,
		      is_too_long ? "path is too long" : "would make a whole project read-only");
	return 0;
}

static int restrict_other_names(struct policy_resolver *resolver, const struct path_rule *rule,
				const char *path, const char *rest)
{
	AUTO_RESOLUTION struct resolution route = { 0 };
	int result = 0;

	resolution_follow(&resolver->cache, path, &route);
	FOR_EACH(crossing, &route.links)
		if (result == 0 && crossing->alias && !text_equal(crossing->alias, path))
			result = restrict_through(resolver, rule, &route, path, crossing->alias,
						  rest);
	/* A file is switched off by linking it to /dev/null, which every program needs. */
	if (result < 0 || !route.links.count || !route.target ||
	    text_equal(route.target, "/dev/null"))
		return result;
	return restrict_through(resolver, rule, &route, path, route.target, rest);
}

int relink_restriction(struct policy_resolver *resolver, const struct path_rule *rule)
{
	const char *rest;
	AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
	int result = restrict_at(resolver, rule, path, path, rest)
			     ?: restrict_other_names(resolver, rule, path, rest);

	/* A sandbox can make such a link, and would have the next find its target read-only. */
	if (result < 0 || !pattern_is_span(rest) || rule->kind == RULE_PROTECT_UNLESS_MADE)
		return result;
	/* Links deeper down could be found only by a scan, but the one at the top is cheap. */
	AUTO_FREE char *at_top = pattern_join(path, strchr(rest + 1, '/'));
	AUTO_FREE char *top_path = pattern_split(at_top, &rest);
	return text_equal(top_path, path) ? 0
					  : restrict_other_names(resolver, rule, top_path, rest);
}
