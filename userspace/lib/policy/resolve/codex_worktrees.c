#include "policy/resolve/codex_worktrees.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/survey/paths.h"
#include "rules/pattern.h"

char *codex_worktrees_wanted(char *const *words, const char *home)
{
	const char *moved = getenv("CODEX_HOME");

	if (!text_equal(basename(words[0]), "codex"))
		return NULL;
	for (; *words && !text_equal(*words, "--"); words++)
		if (text_equal(*words, "--worktree"))
			return moved && *moved == '/' ? place_join(moved, "worktrees")
						      : place_join(home, ".codex/worktrees");
	return NULL;
}

/* By its own .git file, since a sandbox can list any folder as a worktree of its repository. */
static bool is_ours(struct policy_resolver *resolver, const char *checkout)
{
	AUTO_FREE char *pointer = place_join(checkout, ".git");
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(AT_FDCWD, pointer, LIMIT_PATH_BYTES, &text) < 0)
		return false;
	const char *named = text_after(buffer_text(&text), "gitdir: ") ?: "";
	AUTO_FREE char *line = xstrndup(named, strcspn(named, "\r\n"));
	AUTO_FREE char *joined = place_join(checkout, line);
	AUTO_FREE char *git_dir = resolution_target(&resolver->cache, joined);
	FOR_EACH(common, resolver_set(resolver, SET_GIT_COMMON))
		if (path_beneath(git_dir, *common) && !path_beneath(*common, checkout))
			return true;
	return false;
}

/* Takes `pattern` over, and `except` unless that is NULL. */
static int deny(struct policy_resolver *resolver, const char *root, char *pattern, char *except)
{
	AUTO(path_rule_done)
	struct path_rule rule = {
		.kind = RULE_DENY,
		.pattern = pattern,
		.source = { path_abbreviate(root, resolver->policy.home), xstrdup(BUILT_IN),
			    xstrdup("It is a worktree of another project."), SOURCE_BUILT_IN },
	};

	if (except)
		strlist_adopt(&rule.except, except);
	return resolver_emit(resolver, &rule);
}

static int close_others_in(struct policy_resolver *resolver, const char *root)
{
	const struct strlist *parents = resolver_set(resolver, SET_GIT_PARENTS);
	const char *name = basename(parents->count ? parents->items[parents->count - 1]
						   : resolver->policy.workspace);
	AUTO_DIR DIR *folder = folder_open(AT_FDCWD, root);
	AUTO_BUFFER struct buffer own = { 0 };

	pattern_add_literal(&own, root);
	buffer_add_text(&own, "/*/");
	char *all = xasprintf("%s*", own.data);
	pattern_add_literal(&own, name);
	int result = deny(resolver, root, all, buffer_take(&own));

	/* Another project may have the same name. */
	for (const struct dirent *entry; result == 0 && folder && (entry = readdir(folder));) {
		AUTO_FREE char *checkout = xasprintf("%s/%s/%s", root, entry->d_name, name);

		if (entry->d_name[0] != '.' && resolution_exists(&resolver->cache, checkout) &&
		    !is_ours(resolver, checkout))
			result = deny(resolver, root, pattern_from_literal(checkout), NULL);
	}
	return result;
}

int codex_worktrees_close_others(struct policy_resolver *resolver)
{
	AUTO_FREE char *named = NULL;
	struct error unset;

	if (!agent_preset_is_loaded(&resolver->set, "codex") ||
	    expand_value(&resolver->variables, "${env:CODEX_HOME:-~/.codex}/worktrees", &named,
			 &unset) < 0 ||
	    *named != '/')
		return 0;
	AUTO_FREE char *root = resolution_target(&resolver->cache, named);
	return strlist_has(&resolver->starts, root) ? close_others_in(resolver, root) : 0;
}
