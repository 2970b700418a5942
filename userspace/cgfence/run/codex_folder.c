#include "cgfence/run/codex_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/run/variables.h"
#include "login/stand_in.h"
#include "rules/pattern.h"

#define FOLDER_VARIABLE "CODEX_HOME"
#define SETTINGS_NAMES "*config.toml"
#define LARGEST_SETTINGS (16 << 20)

/* Shared with unconfined sessions, though none has made them yet. */
static const char *const shared_folders[] = { "archived_sessions", "log", "sessions",
					      "thread-writer-locks", "worktrees" };
static const char *const shared_files[] = { "history.jsonl", "installation_id",
					    "session_index.jsonl" };

static bool is_shared(UNUSED const struct pair *pair, const char *name)
{
	static const char *const own[] = {
		"auth.*",          ".auth-*", "*.sqlite*",    ".sandbox_migration", ".tmp?*",
		"shell_snapshots", "tmp",     "version.json", "app-server-*",       SETTINGS_NAMES,
	};

	for (size_t i = 0; i < COUNT_OF(own); i++)
		if (pattern_name_matches(own[i], name))
			return false;
	return true;
}

/* Trust in a hook is kept under its file's path. Without that, Codex skips the hook silently. */
static bool move_trust(const struct pair *pair, char **settings)
{
	AUTO_FREE char *real = realpath(pair->real, NULL);
	AUTO_FREE char *own = agent_folder_path(pair->rules.policy, "codex");
	AUTO_DIR DIR *folder = opendir(pair->real);
	bool has_moved = false;

	for (const struct dirent *entry; real && folder && (entry = tree_next(folder));) {
		AUTO_FREE char *as_named = xasprintf("%s/%s:", pair->real, entry->d_name);
		AUTO_FREE char *as_resolved = xasprintf("%s/%s:", real, entry->d_name);
		AUTO_FREE char *moved = xasprintf("%s/%s:", own, entry->d_name);

		has_moved |= stand_in_swap(settings, as_resolved, moved);
		has_moved |= stand_in_swap(settings, as_named, moved);
	}
	return has_moved;
}

static int share_settings(const struct pair *pair, const char *name)
{
	AUTO_FREE char *named = path_join(pair->real, name);
	AUTO_FREE char *path = realpath(named, NULL);
	AUTO_BUFFER struct buffer read = { 0 };

	if (!path || !rules_let_read(pair->rules, path, false) ||
	    file_read(AT_FDCWD, path, LARGEST_SETTINGS, &read) < 0)
		return pair_link(pair, name);
	AUTO_FREE char *text = buffer_take(&read);

	return move_trust(pair, &text) ? pair_write(pair, name, text) : pair_link(pair, name);
}

/* A name that only `folder` still has is a copy of settings that have been removed. */
static int share_settings_in(const struct pair *pair, DIR *folder)
{
	int result = 0;

	for (const struct dirent *entry; result == 0 && folder && (entry = tree_next(folder));)
		if (pattern_name_matches(SETTINGS_NAMES, entry->d_name))
			result = share_settings(pair, entry->d_name);
	return result;
}

int codex_folder_fill(const struct pair *pair)
{
	int result = pair->own < 0 ? pair->own : 0;
	AUTO_DIR DIR *real = opendir(pair->real);
	AUTO_DIR DIR *own = result < 0 ? NULL : folder_open(pair->own, ".");

	for (size_t i = 0; i < COUNT_OF(shared_folders); i++) {
		AUTO_FREE char *path = path_join(pair->real, shared_folders[i]);

		if (rules_let_write(pair->rules, path, true))
			folder_make(path, 0700);
	}
	for (size_t i = 0; i < COUNT_OF(shared_files); i++)
		result = result ?: pair_link(pair, shared_files[i]);
	result = result ?: pair_link_entries(pair, is_shared);
	return result ?: share_settings_in(pair, own) ?: share_settings_in(pair, real);
}

void codex_folder_point(const struct policy *policy, struct strlist *environment)
{
	AUTO_FREE char *own = agent_folder_path(policy, "codex");

	if (!own || policy->private_home)
		return;
	environment_set(environment, OUTER_PREFIX FOLDER_VARIABLE, getenv(FOLDER_VARIABLE) ?: "");
	environment_set(environment, FOLDER_VARIABLE, own);
}
