#include <errno.h>
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/agent_links.h"
#include "policy/resolve/claude_projects.h"
#include "policy/resolve/codex_worktrees.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/survey/survey.h"
#include "rules/pattern.h"

#define AUTO_RULE AUTO(path_rule_done)
#define LIST_FLAG "--list"
#define OWN_FILES_REASON "cgfence's own files decide what sandboxes may do."

static void survey_starts(struct policy_resolver *resolver)
{
	if (resolver->git_surveyed)
		return;
	resolver->git_surveyed = true;
	survey_run(&resolver->variables, &resolver->starts, &resolver->cache, resolver->sets,
		   &resolver->committed, resolver->notes);
}

const struct strlist *resolver_set(struct policy_resolver *resolver, enum path_set set)
{
	survey_starts(resolver);
	return &resolver->sets[set];
}

/* In this order: the search for tools needs to know what is granted, and what is writable. */
enum phase {
	PHASE_GRANTS,
	PHASE_TOOLS,
	PHASE_RESTRICTIONS,
};

static enum phase phase_of(const struct entry *entry)
{
	const enum path_set set = text_path_set(entry->source.text);

	if (rule_restricts(entry->kind))
		return PHASE_RESTRICTIONS;
	return set >= SET_PATH_TOOLS && set <= SET_TOOL_SECRETS ? PHASE_TOOLS : PHASE_GRANTS;
}

static bool can_overlap(struct policy_resolver *resolver, const char *pattern, const char *except)
{
	const char *rest;
	AUTO_FREE char *a = pattern_split(pattern, &rest);
	AUTO_FREE char *b = pattern_split(except, &rest);
	AUTO_FREE char *real_a = resolution_target(&resolver->cache, a);
	AUTO_FREE char *real_b = resolution_target(&resolver->cache, b);

	return path_beneath(a, b) || path_beneath(b, a) || path_beneath(real_a, real_b) ||
	       path_beneath(real_b, real_a);
}

/* Only what was granted is left out, since the link to a planted program may lead anywhere. */
static void except_agent_files(const struct policy_resolver *resolver, struct path_rule *rule)
{
	if (!rule_restricts(rule->kind)) {
		FOR_EACH(path, &resolver->sets[SET_AGENT_FILES])
			strlist_adopt(&rule->except, pattern_from_literal(*path));
		return;
	}
	FOR_EACH(grant, &resolver->policy.paths)
		if (grant->kind == RULE_READ && text_equal(grant->source.text, AGENT_FILES))
			strlist_add(&rule->except, grant->pattern);
}

static int expand_excepts(struct policy_resolver *resolver, const struct entry *entry,
			  const struct variables *variables, struct path_rule *rule)
{
	FOR_EACH(text, &entry->except) {
		char *except = NULL;

		if (text_equal(*text, AGENT_FILES) && variables->set != SET_AGENT_FILES) {
			except_agent_files(resolver, rule);
			continue;
		}
		const int result = expand_pattern(variables, *text, &except, resolver->error);
		if (result == -ENODATA)
			continue;
		/* An except of a restriction allows, so it is what is left out. */
		if (result == -ENOKEY && rule_restricts(rule->kind)) {
			resolver_note(resolver, "%s: except %s is left out: %s",
				      entry->source.origin, *text, resolver->error->text);
			continue;
		}
		if (result < 0)
			return result;
		strlist_adopt(&rule->except, except);
		if (variables->start == resolver->variables.start &&
		    !can_overlap(resolver, rule->pattern, except))
			resolver_note(
				resolver,
				"%s: except %s has no effect: it means %s, which is outside %s",
				entry->source.origin, *text, except, entry->source.text);
	}
	return 0;
}

static enum link_use link_use_of(const char *text)
{
	const enum path_set set = text_path_set(text);

	if (set == SET_AGENT_FILES)
		return LINKS_PROGRAM;
	if (set == SET_CGFENCE_FILES || set == SET_GIT_USER_FILES || set == SET_CLAUDE_PROJECTS ||
	    set == SET_AGENT_LINKS)
		return LINKS_NAMED;
	if (set != SET_NONE || text_is_relative(text) || strstr(text, "${workspace}"))
		return LINKS_NEARBY;
	return LINKS_NAMED;
}

/* The rule would let a file of that name be read. */
static bool lists_a_file(struct policy_resolver *resolver, const struct path_rule *rule)
{
	const char *rest;
	AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
	struct stat status;

	if (stat(path, &status) < 0 || S_ISDIR(status.st_mode))
		return false;
	resolver_note(resolver,
		      "%s: list %s is left out: it is no folder; grant a file with `read`",
		      rule->source.origin, rule->source.text);
	return true;
}

static int add_rule(struct policy_resolver *resolver, const struct entry *entry, const char *text,
		    const struct variables *variables)
{
	AUTO_RULE struct path_rule rule = { .kind = entry->kind, .files_only = entry->files_only };
	const bool restricts = rule_restricts(entry->kind);
	int result = (entry->kind == RULE_SOCKET ? expand_socket : expand_pattern)(
		variables, text, &rule.pattern, resolver->error);

	if (result == -ENOKEY && !restricts)
		resolver_note(resolver, "%s: %s %s is left out: %s", entry->source.origin,
			      rule_kind_name(entry->kind), entry->source.text,
			      resolver->error->text);
	if (result == -ENODATA || (result == -ENOKEY && !restricts))
		return 0;
	result = result ?: expand_excepts(resolver, entry, variables, &rule);
	if (result == -ENOKEY)
		return fail(
			resolver->error, result,
			"%s: %s, so what it restricts is unknown; set it, or write the path out",
			entry->source.origin, resolver->error->text);
	if (result < 0)
		return blame(entry->source.origin, result, resolver->error);
	entry_finish_pattern(entry, &rule.pattern);
	if (entry->unless_committed)
		committed_add_excepts(resolver, &rule);
	rule.source = rule_source_copy(&entry->source);
	if (entry->only_lists && lists_a_file(resolver, &rule))
		return 0;
	if (phase_of(entry) == PHASE_TOOLS)
		return resolver_emit(resolver, &rule);
	return restricts ? relink_restriction(resolver, &rule)
			 : grants_add(resolver, &rule, link_use_of(text));
}

/* What cannot be looked at may be there, so its rule holds. */
static bool is_in_force(const struct entry *entry, const struct variables *variables)
{
	FOR_EACH(text, &entry->when) {
		AUTO_FREE char *pattern = NULL;
		struct error unset;
		struct stat status;
		const char *rest;

		if (expand_pattern(variables, *text, &pattern, &unset) < 0)
			continue;
		AUTO_FREE char *path = pattern_split(pattern, &rest);
		if (lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR))
			return true;
	}
	return entry->when.count == 0;
}

/* `type: file` covers nothing beneath a name, so after a final ** the files there need a rule. */
static int add_instance(struct policy_resolver *resolver, const struct entry *entry,
			const struct variables *variables)
{
	const char *text = entry->source.text;

	if (!is_in_force(entry, variables))
		return 0;
	const int result = add_rule(resolver, entry, text, variables);

	if (result < 0 || !(entry->files_only || rule_reports(entry->kind)))
		return result;
	AUTO_FREE char *tidy = path_tidy(text);
	AUTO_FREE char *beneath = xasprintf("%s/*", text);
	return text_equal(basename(tidy), "**") ? add_rule(resolver, entry, beneath, variables) : 0;
}

static int add_entry(struct policy_resolver *resolver, const struct entry *entry)
{
	struct variables variables = resolver->variables;
	int result = 0;

	variables.set = text_path_set(entry->source.text);
	if (variables.set != SET_NONE) {
		if (variables.set >= SET_GIT_STORE)
			survey_starts(resolver);
		if (variables.set == SET_CLAUDE_PROJECTS && !resolver->sets[variables.set].count)
			claude_projects_find(resolver);
		FOR_EACH(value, &resolver->sets[variables.set]) {
			variables.set_value = *value;
			result = result ?: add_instance(resolver, entry, &variables);
		}
		return result;
	}
	result = add_instance(resolver, entry, &variables);
	if (!rule_restricts(entry->kind) || !text_is_relative(entry->source.text))
		return result;
	for (size_t i = 1; result == 0 && i < resolver->starts.count; i++) {
		variables.start = resolver->starts.items[i];
		result = add_instance(resolver, entry, &variables);
	}
	return result;
}

static int add_entries(struct policy_resolver *resolver, enum phase phase)
{
	int result = 0;

	FOR_EACH_FILE(file, &resolver->set)
		FOR_EACH(entry, &file->content.lists[LIST_PATHS])
			if (result == 0 && !entry->dropped && phase_of(entry) == phase)
				result = add_entry(resolver, entry);
	return result;
}

/* Without a flag, the rule is built in. */
static struct path_rule literal_rule(const struct policy_resolver *resolver, enum rule_kind kind,
				     const char *path, const char *flag)
{
	AUTO_FREE char *tidy = path_tidy(path);

	return (struct path_rule){
		.kind = kind,
		.pattern = pattern_from_literal(tidy),
		.source = { .text = path_abbreviate(tidy, resolver->policy.home),
			    .origin = xstrdup(flag ?: BUILT_IN),
			    .kind = flag ? SOURCE_FLAG : SOURCE_BUILT_IN },
	};
}

static int add_flag(struct policy_resolver *resolver, enum rule_kind kind, const char *path,
		    const char *flag)
{
	const bool is_abstract = kind == RULE_SOCKET && path[0] == '@';

	if (path[0] != '/' && !is_abstract)
		return fail(resolver->error, -EINVAL, "%s: \"%.200s\" is not an absolute path",
			    flag, path);
	AUTO_RULE struct path_rule rule =
		is_abstract ? (struct path_rule){ kind, xstrdup(path),
						  .source = { xstrdup(path), xstrdup(flag), NULL,
							      SOURCE_FLAG } }
			    : literal_rule(resolver, kind, path, flag);
	if (text_equal(flag, LIST_FLAG)) {
		if (lists_a_file(resolver, &rule))
			return 0;
		strlist_adopt(&rule.except, path_graft(rule.pattern, "/*"));
	}
	return grants_add(resolver, &rule, LINKS_NAMED);
}

static int add_flags(struct policy_resolver *resolver, enum rule_kind kind,
		     const struct strlist *paths, const char *flag)
{
	int result = 0;

	FOR_EACH(path, paths)
		result = result ?: add_flag(resolver, kind, *path, flag);
	return result;
}

/* Called while the only grants are those of --write. */
static void find_starts(struct policy_resolver *resolver)
{
	strlist_add(&resolver->starts, resolver->policy.workspace);
	FOR_EACH(draft, &resolver->grants) {
		const char *folder = draft->route.target;
		struct stat status;

		if ((stat(folder, &status) < 0 || S_ISDIR(status.st_mode)) &&
		    !strlist_has(&resolver->starts, folder))
			strlist_add(&resolver->starts, folder);
	}
}

static void find_own_files(struct policy_resolver *resolver)
{
	struct strlist *files = &resolver->sets[SET_CGFENCE_FILES];
	const struct policy_set *set = &resolver->set;

	if (set->program)
		strlist_add(files, set->program);
	if (set->trust_record)
		strlist_adopt(files, resolution_target(&resolver->cache, set->trust_record));
	if (set->shipped)
		strlist_adopt(files, resolution_target(&resolver->cache, set->shipped));
	FOR_EACH_FILE(file, set)
		if (S_ISREG(file->status.st_mode))
			strlist_adopt(files, resolution_target(&resolver->cache, file->path));
}

static void find_parents(struct policy_resolver *resolver)
{
	AUTO_FREE char *folder = xstrdup(resolver->policy.workspace);

	for (char *slash; (slash = strrchr(folder, '/')) && slash[1];) {
		*slash = '\0';
		strlist_add(&resolver->sets[SET_WORKSPACE_PARENTS], *folder ? folder : "/");
	}
}

static int add_built_in(struct policy_resolver *resolver, enum rule_kind kind, const char *path)
{
	AUTO_RULE struct path_rule rule = literal_rule(resolver, kind, path, NULL);

	rule.source.reason =
		xstrdup(kind == RULE_DENY ? "The log tells of other sandboxes." : OWN_FILES_REASON);
	return relink_restriction(resolver, &rule);
}

/* A file's path may hold "link/..", which leads elsewhere than the tidied path does. */
static int protect_policy_file(struct policy_resolver *resolver, const char *path)
{
	AUTO_FREE char *target = resolution_target(&resolver->cache, path);
	const int result = add_built_in(resolver, RULE_PROTECT, path);

	return result == 0 && strstr(path, "/../") ? add_built_in(resolver, RULE_PROTECT, target)
						   : result;
}

static int add_built_ins(struct policy_resolver *resolver)
{
	AUTO_FREE char *settings = xasprintf("%s" USER_CONFIG_DIR, resolver->policy.home);
	AUTO_FREE char *policies = xasprintf("%s" USER_POLICY_DIR, resolver->policy.home);
	AUTO_FREE char *history = xasprintf("%s" HISTORY_DIR, resolver->policy.home);
	const char *const folders[] = {
		settings, policies, history, CONFIG_DIR, RUN_DIR, STATE_DIR
	};
	int result = add_built_in(resolver, RULE_DENY, LOG_DIR);

	for (size_t i = 0; i < COUNT_OF(folders); i++)
		result = result ?: add_built_in(resolver, RULE_PROTECT, folders[i]);
	FOR_EACH_FILE(file, &resolver->set)
		if (S_ISREG(file->status.st_mode))
			result = result ?: protect_policy_file(resolver, file->path);
	return result;
}

int resolve_paths(struct policy_resolver *resolver)
{
	int result = add_flags(resolver, RULE_WRITE, &resolver->request->write, "--write");

	if (result < 0)
		return result;
	find_starts(resolver);
	find_own_files(resolver);
	find_parents(resolver);
	committed_collect_patterns(resolver);
	agent_find_files(&resolver->variables, resolver->request->command, &resolver->cache,
			 &resolver->sets[SET_AGENT_FILES]);
	agent_links_find(resolver);
	result = resolve_state(resolver);
	result = result ?: add_flags(resolver, RULE_READ, &resolver->request->read, "--read");
	result = result ?: add_flags(resolver, RULE_READ, &resolver->request->list, LIST_FLAG);
	result =
		result ?: add_flags(resolver, RULE_SOCKET, &resolver->request->sockets, "--socket");
	result = result ?: add_entries(resolver, PHASE_GRANTS);
	result = result ?: grants_finish(resolver);
	result = result ?: state_grant_home(resolver);
	if (result == 0 && resolver->policy.tmp)
		resolver_find_tools(resolver);
	result = result ?: add_entries(resolver, PHASE_TOOLS);
	/* Before the files' rules, so that a denial cites the one that cannot be dropped. */
	result = result ?: add_built_ins(resolver);
	if (result == 0 && resolver->committed.patterns.count)
		survey_starts(resolver);
	result = result ?: committed_settle(resolver);
	result = result ?: codex_worktrees_close_others(resolver);
	return result ?: add_entries(resolver, PHASE_RESTRICTIONS);
}
