/* Collects what allows, and leaves out what leads through a link that the user did not mean. */
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "policy/resolve/policy_resolver.h"
#include "rules/pattern.h"

/* For a rule without `type: file`. Folders are often named like three.js or example.org. */
static bool is_named_like_a_file(const char *pattern)
{
	static const char *const endings[] = {
		".cfg",  ".conf", ".crt", ".csv",  ".ini", ".json",    ".jsonc",     ".jsonl",
		".lock", ".log",  ".md",  ".pdf",  ".pem", ".pub",     ".sh",        ".sock",
		".toml", ".txt",  ".xml", ".yaml", ".yml", ".mailmap", ".gitignore",
	};
	const char *ending = strrchr(pattern, '.');

	for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
		if (strcasecmp(ending, endings[i]) == 0)
			return true;
	return false;
}

/* Whether the rule's last name is a link, rather than only a folder on the way. */
static bool ends_in_a_link(const struct resolution *route)
{
	FOR_EACH(crossing, &route->links)
		if (text_equal(crossing->alias, crossing->link))
			return true;
	return false;
}

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void draft_done(struct draft *draft)
{
	path_rule_done(&draft->rule);
	resolution_done(&draft->route);
	resolution_done(&draft->command);
}

int grants_add(struct policy_resolver *resolver, struct path_rule *rule, enum link_use use)
{
	const bool is_literal = !pattern_has_wildcard(rule->pattern);
	const bool names_a_file = rule->files_only || is_named_like_a_file(rule->pattern);
	struct draft draft = { .rule = *rule, .use = use };

	*rule = (struct path_rule){ 0 };
	if (draft.rule.pattern[0] == '/' && !relink_grant(resolver, &draft)) {
		draft_done(&draft);
		return 0;
	}
	if (is_literal && names_a_file && draft.route.target && ends_in_a_link(&draft.route)) {
		draft.rule.files_only = true;
		draft.file_is_folder = is_folder(draft.route.target);
	}
	if (use == LINKS_PROGRAM)
		resolution_follow(&resolver->cache, resolver->request->command, &draft.command);
	ARRAY_PUSH(&resolver->grants, draft);
	return resolver_count(resolver, &draft.rule, resolver->grants.count);
}

static bool is_left_out(const struct draft *draft)
{
	return draft->verdict.doubt || draft->file_is_folder;
}

static void judge_draft(struct policy_resolver *resolver, struct draft *draft)
{
	if (!draft->verdict.doubt)
		draft->verdict = links_judge(resolver, &draft->route, draft->use);
	if (!draft->verdict.doubt)
		draft->verdict = links_judge(resolver, &draft->command, draft->use);
}

/* Grants without links come first, so that a doubtful link's target makes nothing suspect. */
static bool judge_drafts(struct policy_resolver *resolver)
{
	bool any_left_out = false;

	for (int linked = 0; linked <= 1; linked++) {
		FOR_EACH(draft, &resolver->grants)
			if (draft->rule.kind == RULE_WRITE && !is_left_out(draft) &&
			    (draft->route.links.count > 0) == linked)
				coverage_add(&resolver->writable, &draft->rule);
		FOR_EACH(draft, &resolver->grants) {
			judge_draft(resolver, draft);
			any_left_out |= is_left_out(draft);
		}
	}
	return any_left_out;
}

static int check_workspace(struct policy_resolver *resolver, const struct resolution *route,
			   enum link_use use)
{
	AUTO_COVERAGE struct coverage anyway = { 0 };
	const struct link_verdict verdict = links_judge(resolver, route, use);

	if (!verdict.doubt)
		return 0;
	FOR_EACH(draft, &resolver->grants)
		if (draft->rule.kind == RULE_WRITE && !is_left_out(draft) &&
		    draft->use != LINKS_NEARBY)
			coverage_add(&anyway, &draft->rule);
	if (coverage_has(&anyway, resolver->policy.workspace))
		return 0;
	AUTO_FREE char *reason = link_verdict_text(verdict);
	return fail(resolver->error, -EPERM,
		    "the workspace is reached through a link, and %s; if you mean %s, name that "
		    "with --workspace",
		    reason, resolver->policy.workspace);
}

/* The shell has followed these links already, and its prompt does not show where they led. */
static int check_entry(struct policy_resolver *resolver)
{
	AUTO_RESOLUTION struct resolution route = { 0 };

	if (!resolver->request->entered_as || resolver->request->entered_as[0] != '/')
		return 0;
	resolution_follow(&resolver->cache, resolver->request->entered_as, &route);
	if (!text_equal(route.target, resolver->policy.workspace))
		return 0;
	return check_workspace(resolver, &route, LINKS_ENTERED);
}

/* A folder that may only be listed is not what a link to it would have opened. */
static bool is_granted_anyway(const struct coverage *anyway, const char *target)
{
	AUTO_FREE char *inside = xasprintf("%s/any", text_equal(target, "/") ? "" : target);

	return coverage_has(anyway, target) && (coverage_has(anyway, inside) || !is_folder(target));
}

static void note_left_out(struct policy_resolver *resolver, enum rule_kind kind)
{
	AUTO_COVERAGE struct coverage anyway = { 0 };

	FOR_EACH(draft, &resolver->grants)
		if (!is_left_out(draft) && (draft->rule.kind == kind ||
					    (draft->rule.kind == RULE_WRITE && kind == RULE_READ)))
			coverage_add(&anyway, &draft->rule);
	FOR_EACH(draft, &resolver->grants) {
		if (!is_left_out(draft) || draft->rule.kind != kind ||
		    is_granted_anyway(&anyway, draft->route.target))
			continue;
		AUTO_FREE char *reason =
			draft->verdict.doubt ? link_verdict_text(draft->verdict)
					     : xstrdup("it names a file, but links to a folder");
		resolver_note(resolver, "%s: %s %s is left out: %s; if you mean %s, name that%s%s",
			      draft->rule.source.origin, rule_kind_name(kind),
			      draft->rule.source.text, reason, draft->route.target,
			      kind <= RULE_WRITE ? " with --" : "",
			      kind <= RULE_WRITE ? rule_kind_name(kind) : "");
	}
}

int grants_finish(struct policy_resolver *resolver)
{
	const bool any_left_out = judge_drafts(resolver);
	int result = check_workspace(resolver, &resolver->workspace_resolution, LINKS_NAMED)
			     ?: check_entry(resolver);

	for (enum rule_kind kind = 0; any_left_out && !rule_restricts(kind); kind++)
		note_left_out(resolver, kind);
	FOR_EACH(draft, &resolver->grants) {
		if (result < 0 || is_left_out(draft))
			continue;
		struct path_rule copy = path_rule_copy(&draft->rule);
		result = resolver_emit(resolver, &copy);
	}
	return result;
}

void grants_done(struct policy_resolver *resolver)
{
	coverage_done(&resolver->writable);
	FOR_EACH(draft, &resolver->grants)
		draft_done(draft);
	free(resolver->grants.items);
	history_done(&resolver->history);
	strmap_done(&resolver->suspects);
}
