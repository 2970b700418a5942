/* `env.from`: which files may be read, and what the sandbox sees of them. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/git_index.h"
#include "policy/gitconfig.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/survey/paths.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

static bool index_lacks(const struct buffer *bytes, size_t hash_bytes, const char *name)
{
	AUTO_GIT_INDEX struct git_index index = { 0 };
	struct git_index_entry entry;

	if (!git_index_open(&index, (const unsigned char *)bytes->data, bytes->length, hash_bytes))
		return false;
	while (git_index_next(&index, &entry))
		if (text_equal(entry.name, name))
			return false;
	return index.unread == 0;
}

static bool has_split_index(const char *git_dir)
{
	AUTO_DIR DIR *folder = folder_open(AT_FDCWD, git_dir);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (text_after(entry->d_name, "sharedindex."))
			return true;
	return false;
}

static bool is_surely_untracked(struct policy_resolver *resolver, const char *path)
{
	AUTO_FREE char *top = checkout_around(&resolver->cache, path, resolver->policy.home);
	AUTO_BUFFER struct buffer index = { 0 };
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	if (!top)
		return true;
	AUTO_FREE char *dot_git = place_join(top, ".git");
	AUTO_FREE char *pointer = git_file_read(dot_git);
	AUTO_FREE char *git_dir = place_join(top, text_after(pointer ?: "", "gitdir: ") ?: ".git");
	AUTO_FREE char *index_path = place_join(git_dir, "index");
	if (!place_has(git_dir, "HEAD", S_IFREG) || has_split_index(git_dir))
		return false;
	if (!place_has(git_dir, "index", S_IFREG))
		return true;
	AUTO_FREE char *common_file = place_join(git_dir, "commondir");
	AUTO_FREE char *common_text = git_file_read(common_file);
	AUTO_FREE char *common = place_join(git_dir, common_text ?: ".");
	AUTO_FREE char *config_path = place_join(common, "config");
	git_config_read(config_path, &config);
	return file_read(AT_FDCWD, index_path, LIMIT_COMMITTED_INDEX_BYTES, &index) == 0 &&
	       index_lacks(&index, git_config_hash_bytes(&config), path_beneath(path, top) + 1);
}

/*
 * Dotenv libraries pass over a missing file, but stop at one that they cannot read. A tracked
 * file stays as it is, since git would commit its removal.
 */
static int hide_if_denied(struct policy_resolver *resolver, const struct entry *entry,
			  const char *path)
{
	if (!find_path_rule(&resolver->policy, RULE_DENY, path, false) ||
	    !place_has("/", path, S_IFREG) || !is_surely_untracked(resolver, path))
		return 0;
	AUTO(path_rule_done)
	struct path_rule rule = { .kind = RULE_HIDE,
				  .pattern = pattern_from_literal(path),
				  .files_only = true,
				  .source = rule_source_copy(&entry->source) };
	rule.source.reason = xstrdup("Its settings are in the environment.");
	strlist_add(&resolver->policy.quiet_paths, rule.pattern);
	return resolver_emit(resolver, &rule);
}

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
	return hide_if_denied(resolver, entry, route.target);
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
