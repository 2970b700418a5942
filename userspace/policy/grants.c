/* Keeps a link that a sandbox could have planted from widening a grant. */
#include <errno.h>
#include <string.h>

#include "policy/cite.h"
#include "policy/pattern.h"
#include "policy/resolver.h"
#include "util/text.h"

static void coverage_add(struct coverage *coverage, struct path_rule *rule)
{
	if (rule->files_only || path_rule_is_pattern(rule))
		ARRAY_PUSH(&coverage->patterns, rule);
	else
		*strmap_slot(&coverage->literal, rule->pattern) = rule;
}

static bool coverage_has(const struct coverage *coverage, const char *path)
{
	AUTO_FREE char *above = pattern_from_literal(path);

	for (char *slash; (slash = strrchr(above, '/')); *slash = '\0')
		if (strmap_get(&coverage->literal, above))
			return true;
	FOR_EACH(rule, &coverage->patterns)
		if (path_rule_covers(*rule, path, false))
			return true;
	return strmap_get(&coverage->literal, "/") != NULL;
}

static void coverage_done(struct coverage *coverage)
{
	strmap_done(&coverage->literal);
	free(coverage->patterns.items);
	*coverage = (struct coverage){ 0 };
}

static bool planted_earlier(struct resolver *resolver, const char *link)
{
	void **verdict = strmap_slot(&resolver->suspects, link);
	struct error error;

	if (!resolver->history_loaded &&
	    history_load(resolver->policy.home, &resolver->history, &error) < 0)
		resolver_note(resolver, "%s", error.text);
	resolver->history_loaded = true;
	if (!*verdict)
		*verdict = history_suspects(&resolver->history, link) ? "yes" : "no";
	return text_equal(*verdict, "yes");
}

const char *grants_planted_link(struct resolver *resolver, const struct route *route)
{
	FOR_EACH(crossing, &route->links) {
		if (resolver->distrusts_links)
			return crossing->link;
		if (crossing->owner == 0 && resolver->request->uid != 0)
			continue;
		if (path_is_shared(crossing->link) ||
		    coverage_has(&resolver->writable, crossing->link) ||
		    planted_earlier(resolver, crossing->link))
			return crossing->link;
	}
	return NULL;
}

int grants_add(struct resolver *resolver, struct path_rule *rule, bool from_workspace,
	       const char *found_through)
{
	AUTO_ROUTE struct route earlier = { 0 };
	struct draft draft = { .rule = *rule, .from_workspace = from_workspace };

	*rule = (struct path_rule){ 0 };
	if (draft.rule.pattern[0] == '/' && !relink_grant(resolver, &draft)) {
		path_rule_done(&draft.rule);
		route_done(&draft.route);
		return 0;
	}
	if (found_through)
		route_follow(&resolver->cache, found_through, &earlier);
	while (earlier.links.count)
		ARRAY_PUSH(&draft.route.links, earlier.links.items[--earlier.links.count]);
	ARRAY_PUSH(&resolver->grants, draft);
	return resolver_count(resolver, &draft.rule, resolver->grants.count);
}

/* Grants without links come first, so that a planted link's target makes nothing suspect. */
static bool find_planted(struct resolver *resolver)
{
	bool any = false;

	for (int linked = 0; linked <= 1; linked++) {
		FOR_EACH(draft, &resolver->grants)
			if (draft->rule.kind == RULE_WRITE && !draft->planted &&
			    (draft->route.links.count > 0) == linked)
				coverage_add(&resolver->writable, &draft->rule);
		FOR_EACH(draft, &resolver->grants) {
			draft->planted =
				draft->planted ?: grants_planted_link(resolver, &draft->route);
			any |= draft->planted != NULL;
		}
	}
	return any;
}

static int check_workspace(struct resolver *resolver)
{
	AUTO(coverage_done) struct coverage anyway = { 0 };
	const char *link = grants_planted_link(resolver, &resolver->workspace_route);

	if (!link)
		return 0;
	FOR_EACH(draft, &resolver->grants)
		if (draft->rule.kind == RULE_WRITE && !draft->planted && !draft->from_workspace)
			coverage_add(&anyway, &draft->rule);
	if (coverage_has(&anyway, resolver->policy.workspace))
		return 0;
	return fail(resolver->error, -EPERM,
		    "the workspace is reached through the symlink %s, which a sandbox could have "
		    "made; if you mean %s, name that with --workspace",
		    link, resolver->policy.workspace);
}

static void note_planted(struct resolver *resolver, enum rule_kind kind)
{
	AUTO(coverage_done) struct coverage anyway = { 0 };

	FOR_EACH(draft, &resolver->grants)
		if (!draft->planted && (draft->rule.kind == kind ||
					(draft->rule.kind == RULE_WRITE && kind == RULE_READ)))
			coverage_add(&anyway, &draft->rule);
	FOR_EACH(draft, &resolver->grants)
		if (draft->planted && draft->rule.kind == kind &&
		    !coverage_has(&anyway, draft->route.target))
			resolver_note(
				resolver,
				"%s: %s %s is left out: a sandbox could have made the symlink "
				"%s; if you mean %s, name that",
				draft->rule.source.origin, rule_kind_name(kind),
				draft->rule.source.text, draft->planted, draft->route.target);
}

int grants_finish(struct resolver *resolver)
{
	const bool any_planted = find_planted(resolver);
	int result = check_workspace(resolver);

	for (enum rule_kind kind = 0; any_planted && !rule_restricts(kind); kind++)
		note_planted(resolver, kind);
	FOR_EACH(draft, &resolver->grants) {
		if (result < 0 || draft->planted)
			continue;
		struct path_rule copy = path_rule_copy(&draft->rule);
		result = resolver_emit(resolver, &copy);
	}
	return result;
}

void grants_done(struct resolver *resolver)
{
	coverage_done(&resolver->writable);
	FOR_EACH(draft, &resolver->grants) {
		path_rule_done(&draft->rule);
		route_done(&draft->route);
	}
	free(resolver->grants.items);
	history_done(&resolver->history);
	strmap_done(&resolver->suspects);
}
