/* Turns the policy of a workspace into the policy of its copy. */
#include "policy/resolve/copy_mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/survey/paths.h"
#include "rules/pattern.h"
#include "rules/validate.h"

#define REAL_REASON "This sandbox works on a copy; `cgfence apply` brings its changes over."
#define OLD_CODE_REASON                                                                            \
	"This sandbox works on a copy, and would get the file without its changes. Mend the link " \
	"or install that leads there."
#define MOST_VIRTUALENVS 16
#define STORE_REASON "Each copy is for its own sandbox alone."

/* The NAME/COPY_TREE/FOLDER of `store` that holds `path`, or NULL. */
static char *copy_mapping_holding(const char *store, const char *path)
{
	const char *name = path_beneath(path, store);
	const char *folder =
		name && *name ? text_after(strchrnul(name + 1, '/'), "/" COPY_TREE "/") : NULL;

	return folder ? xstrndup(path, (size_t)(strchrnul(folder, '/') - path)) : NULL;
}

int copy_mapping_check_mode(const struct policy *policy, struct error *error)
{
	if (policy->audit)
		return fail(error, -EINVAL,
			    "audit mode blocks nothing, so it would leave the real folder open; "
			    "use it without --copy");
	return 0;
}

/* Takes `pattern` over. */
static int emit_once(struct policy_resolver *resolver, const struct path_rule *rule, char *pattern,
		     const struct strlist *excepts, struct strmap *emitted)
{
	AUTO(path_rule_done)
	struct path_rule moved = { .kind = rule->kind,
				   .pattern = pattern,
				   .files_only = rule->files_only };
	AUTO_FREE char *joined = strlist_join(excepts, "//");
	AUTO_FREE char *key =
		xasprintf("%d %d %s//%s", rule->kind, rule->files_only, pattern, joined);
	void **seen = strmap_slot(emitted, key);

	if (*seen)
		return 0;
	*seen = emitted;
	strlist_add_all(&moved.except, excepts);
	moved.source = rule_source_copy(&rule->source);
	return resolver_emit(resolver, &moved);
}

static int map_rule_to_copy(struct policy_resolver *resolver, const struct path_rule *rule,
			    const char *from, const char *to, struct strmap *emitted)
{
	AUTO_STRLIST struct strlist excepts = { 0 };
	AUTO_STRLIST struct strlist tails = { 0 };
	int result = 0;

	if (rule->pattern[0] != '/' || !relink_excepts(&rule->except, from, to, &excepts))
		return 0;
	if (!rule->files_only && pattern_covers(rule->pattern, from))
		strlist_add(&tails, "");
	else
		pattern_remainders(rule->pattern, from, &tails);
	/* A linked worktree's pointer is a whole git folder in the copy. */
	const bool is_pointer = text_path_set(rule->source.text) == SET_GIT_POINTERS;
	FOR_EACH(tail, &tails) {
		const bool holds_anywhere = text_equal(*tail, rule->pattern) &&
					    !rule->except.count && text_after(*tail, "/**/");

		if (result == 0 && !holds_anywhere && !(is_pointer && text_equal(*tail, "/.git")))
			result = emit_once(resolver, rule, pattern_join(to, *tail), &excepts,
					   emitted);
	}
	return result;
}

static int map_rules_to_copy(struct policy_resolver *resolver, size_t count, const char *from,
			     const char *to, bool only_restrictions, struct strmap *emitted)
{
	int result = 0;

	for (size_t i = 0; result == 0 && i < count; i++) {
		/* By value, as adding a rule moves the array. */
		const struct path_rule rule = resolver->policy.paths.items[i];

		if (!only_restrictions || rule_restricts(rule.kind))
			result = map_rule_to_copy(resolver, &rule, from, to, emitted);
	}
	return result;
}

int resolver_copy_rules(struct policy_resolver *resolver, bool only_restrictions)
{
	const struct copy_mapping *copy_mapping = &resolver->request->copy_mapping;
	const size_t count = resolver->policy.paths.count;
	AUTO_FREE char *git_dir = xasprintf("%s/.git", copy_mapping->to);
	AUTO_STRMAP struct strmap emitted = { 0 };
	int result = map_rules_to_copy(resolver, count, copy_mapping->from, copy_mapping->to,
				       only_restrictions, &emitted);

	FOR_EACH(real, &copy_mapping->git_dirs)
		result = result
				 ?: map_rules_to_copy(resolver, count, *real, git_dir,
						      only_restrictions, &emitted);
	return result;
}

static int add_built_in(struct policy_resolver *resolver, enum rule_kind kind, const char *path,
			const char *except)
{
	AUTO(path_rule_done)
	struct path_rule rule = {
		.kind = kind,
		.pattern = pattern_from_literal(path),
		.source = { path_abbreviate(path, resolver->policy.home), xstrdup(BUILT_IN),
			    xstrdup(kind == RULE_DENY ? STORE_REASON : REAL_REASON),
			    SOURCE_BUILT_IN },
	};

	if (except)
		strlist_adopt(&rule.except, pattern_from_literal(except));
	return relink_restriction(resolver, &rule);
}

/* A sandbox that is started inside a copy's sandbox has the copy as its workspace. */
static int close_store(struct policy_resolver *resolver)
{
	AUTO_FREE char *joined = xasprintf("%s" COPIES_DIR, resolver->policy.home);
	AUTO_FREE char *named = path_tidy(joined);
	AUTO_FREE char *store = resolution_target(&resolver->cache, named);
	AUTO_FREE char *own = copy_mapping_holding(store, resolver->policy.workspace);
	AUTO_FREE char *own_named = own ? xasprintf("%s%s", named, path_beneath(own, store)) : NULL;

	return add_built_in(resolver, RULE_DENY, named, own_named);
}

void copy_mapping_find_virtualenvs(const char *folder, struct strlist *ret)
{
	AUTO_DIR DIR *dir = folder_open(AT_FDCWD, folder);

	for (const struct dirent *entry;
	     dir && ret->count < MOST_VIRTUALENVS && (entry = readdir(dir));) {
		AUTO_FREE char *path = place_join(folder, entry->d_name);

		if (entry->d_type != DT_REG && entry->d_type != DT_LNK &&
		    !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
		    place_has(path, "pyvenv.cfg", S_IFREG))
			strlist_adopt(ret, TAKE(path));
	}
}

/* A virtualenv's scripts name their interpreter in full, and only its packages come from there. */
static int close_real_folder(struct policy_resolver *resolver)
{
	const struct policy *policy = &resolver->policy;
	AUTO_STRLIST struct strlist open = { 0 };
	AUTO(path_rule_done)
	struct path_rule rule = {
		.kind = RULE_DENY,
		.pattern = pattern_from_literal(policy->workspace),
		.source = { path_abbreviate(policy->workspace, policy->home), xstrdup("--copy"),
			    xstrdup(OLD_CODE_REASON), SOURCE_FLAG },
	};

	if (path_beneath(policy->home, policy->workspace))
		return 0;
	copy_mapping_find_virtualenvs(policy->workspace, &open);
	strlist_add_all(&open, &resolver->request->copy_mapping.git_dirs);
	strlist_add_all(&open, &resolver->sets[SET_GIT_DIRS]);
	FOR_EACH(path, &open)
		if (path_beneath(*path, policy->workspace) && !text_equal(*path, policy->workspace))
			strlist_adopt(&rule.except, pattern_from_literal(*path));
	FOR_EACH(other, &policy->paths) {
		if (other->kind != RULE_READ || other->except.count ||
		    !path_beneath(other->pattern, rule.pattern))
			continue;
		if (text_equal(other->pattern, rule.pattern))
			return 0;
		strlist_add(&rule.except, other->pattern);
	}
	return resolver_emit(resolver, &rule);
}

static int move_to_copy(struct policy_resolver *resolver)
{
	const struct copy_mapping *copy_mapping = &resolver->request->copy_mapping;
	struct policy *policy = &resolver->policy;
	const char *inner = path_beneath(policy->workspace, copy_mapping->from);

	if (policy->audit)
		return copy_mapping_check_mode(policy, resolver->error);
	if (!inner || !path_is_normal(copy_mapping->to))
		return fail(resolver->error, -EINVAL, "%s is not a copy of the workspace %s",
			    copy_mapping->to, policy->workspace);
	int result = resolver_copy_rules(resolver, false)
			     ?: add_built_in(resolver, RULE_PROTECT, policy->workspace, NULL);
	FOR_EACH(real, &copy_mapping->git_dirs)
		result = result ?: add_built_in(resolver, RULE_PROTECT, *real, NULL);
	/* Also those that were not copied, as in a checkout that has become one since. */
	FOR_EACH(real, &resolver->sets[SET_GIT_STORE])
		if (result == 0 && !strlist_has(&copy_mapping->git_dirs, *real))
			result = add_built_in(resolver, RULE_PROTECT, *real, NULL);
	result = result ?: close_real_folder(resolver);
	policy->original = policy->workspace;
	policy->workspace = xasprintf("%s%s", copy_mapping->to, inner);
	resolver->variables.workspace = resolver->variables.start = policy->workspace;
	return result;
}

int resolve_copy_mapping(struct policy_resolver *resolver)
{
	const int result =
		resolver->request->copy_mapping.from && resolver->request->copy_mapping.to
			? move_to_copy(resolver)
			: 0;

	return result ?: close_store(resolver);
}
