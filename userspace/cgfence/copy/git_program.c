#include "cgfence/copy/git_program.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/copy/store.h"
#include "cgfence/options/policy_spec.h"
#include "policy/resolve/copy_mapping.h"
#include "policy/resolve/history.h"
#include "policy/resolve/resolution.h"

#define TABLES_SINCE "2.45"
#define VERSION_BYTES 256

static const char *const system_gits[] = { "/usr/local/bin/git", "/usr/bin/git", "/bin/git" };

static bool reads_tables(const char *program)
{
	char *const words[] = { "git", "--version", NULL };
	char *const variables[] = { "PATH=/usr/bin:/bin", "LC_ALL=C", NULL };
	AUTO_CLOSE int output = memory_file("");
	posix_spawn_file_actions_t actions;
	char said[VERSION_BYTES] = "";
	pid_t pid;

	if (output < 0 || posix_spawn_file_actions_init(&actions) != 0)
		return false;
	const bool started =
		posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
		posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) == 0 &&
		posix_spawn_file_actions_addchdir_np(&actions, "/") == 0 &&
		posix_spawn(&pid, program, &actions, NULL, words, variables) == 0;
	posix_spawn_file_actions_destroy(&actions);
	if (!started)
		return false;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	const char *version = pread(output, said, sizeof(said) - 1, 0) > 0
				      ? text_after(said, "git version ")
				      : NULL;
	return version && strverscmp(version, TABLES_SINCE) >= 0;
}

static bool is_always_open(const char *path, const char *store)
{
	return path_is_shared(path) || strstr(path, COPIES_DIR) || path_beneath(path, store);
}

/* Where `path` leads, unless a sandbox could have written that or a link on the way. */
static char *out_of_reach(const char *path)
{
	AUTO_FREE char *home = own_home();
	AUTO_FREE char *store = store_path(home);
	AUTO_HISTORY struct history history = { 0 };
	AUTO_RESOLUTION_CACHE struct resolution_cache cache = { 0 };
	AUTO_RESOLUTION struct resolution route = { 0 };
	struct error ignored;

	resolution_follow(&cache, path, &route);
	if (!route.target || history_load(home, &history, &ignored) < 0 || !history.is_complete)
		return NULL;
	FOR_EACH(crossing, &route.links)
		if (is_always_open(crossing->link, store) ||
		    history_suspects(&history, crossing->link))
			return NULL;
	return is_always_open(route.target, store) || history_covers(&history, route.target)
		       ? NULL
		       : TAKE(route.target);
}

static int explain_absence(bool for_tables, const char *doubted, struct error *error)
{
	const char *need = for_tables ? "the reftable format needs git " TABLES_SINCE " or newer"
				      : "this needs git";

	if (doubted)
		return fail(error, -ENOPKG,
			    "%s, and %s is not run, since a sandbox could have written it. Install "
			    "one in /usr/local, or elsewhere on PATH",
			    need, doubted);
	return fail(error, -ENOPKG, "%s, which is not %s", need,
		    for_tables ? "on PATH" : "installed");
}

int git_program_on_path(bool for_tables, char **ret, struct error *error)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "");
	AUTO_FREE char *doubted = NULL;
	char *rest = folders;

	for (const char *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/git", folder);

		if (*folder != '/' || access(path, X_OK) < 0)
			continue;
		AUTO_FREE char *program = out_of_reach(path);
		if (program && (!for_tables || reads_tables(program))) {
			*ret = TAKE(program);
			return 0;
		}
		if (!program && !doubted)
			doubted = TAKE(path);
	}
	return explain_absence(for_tables, doubted, error);
}

int git_program_find(bool for_tables, char **ret, struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(system_gits); i++)
		if (access(system_gits[i], X_OK) == 0 &&
		    (!for_tables || reads_tables(system_gits[i]))) {
			*ret = xstrdup(system_gits[i]);
			return 0;
		}
	return git_program_on_path(for_tables, ret, error);
}
