#include "checked/git_path.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

static bool is_config(const char *name)
{
	return text_equal(name, "config") || text_equal(name, "config.worktree");
}

static bool is_config_lock(const char *name)
{
	return text_equal(name, "config.lock") || text_equal(name, "config.worktree.lock");
}

/* A bare repository may have checkouts in it, so only git's own names are taken for git's. */
static bool is_in_store(const char *inner)
{
	return is_config(inner + 1) || is_config_lock(inner + 1) ||
	       path_beneath(inner, "/worktrees") || path_beneath(inner, "/modules") ||
	       path_beneath(inner, "/hooks");
}

/* "/NAME..." from the outermost git folder on, or NULL. */
static const char *inner_of(const char *path, const struct strlist *stores)
{
	const char *inner = strstr(path, "/.git/");

	if (inner)
		return inner + strlen("/.git");
	for (size_t i = 0; stores && i < stores->count; i++) {
		inner = path_beneath(path, stores->items[i]);
		if (inner && *inner && is_in_store(inner))
			return inner;
	}
	for (inner = path; (inner = strstr(inner, ".git/"));) {
		inner += strlen(".git");
		if (is_in_store(inner))
			return inner;
	}
	return NULL;
}

/* Where the name of the worktree ends, or NULL. */
static const char *worktree_end(const char *inner)
{
	const char *found = strstr(inner, "/worktrees/");

	if (!found || (found != inner && !path_beneath(inner, "/modules")))
		return NULL;
	return strchrnul(found + strlen("/worktrees/"), '/');
}

static bool is_hook(const char *inner)
{
	const char *hooks = strstr(inner, "/hooks/");

	return text_equal(basename(inner), "hooks") ||
	       (hooks && hooks + strlen("/hooks/") == basename(inner));
}

enum git_path git_path_kind(const char *path, const struct strlist *stores)
{
	const char *inner = inner_of(path, stores);
	const char *name = basename(path);

	if (!inner)
		return text_equal(name, ".git") ? GIT_PATH_POINTER : GIT_PATH_FILE;
	const char *worktree = worktree_end(inner);
	const bool in_module = text_after(inner, "/modules/") && !worktree;
	const bool holds_config = inner + 1 == name || (worktree && worktree + 1 == name) ||
				  (in_module && !strstr(inner, "/hooks/"));
	if (holds_config && is_config(name))
		return GIT_PATH_CONFIG;
	if (holds_config && is_config_lock(name))
		return GIT_PATH_CONFIG_LOCK;
	if (worktree)
		return GIT_PATH_WORKTREE;
	if (in_module && is_hook(inner))
		return GIT_PATH_HOOK;
	return in_module && holds_config && fnmatch("t??????", name, 0) == 0 ? GIT_PATH_LINK_TEST
									     : GIT_PATH_OTHER;
}

char *git_path_worktree(const char *path, const struct strlist *stores)
{
	const char *inner = inner_of(path, stores);
	const char *end = inner ? worktree_end(inner) : NULL;

	return end ? xstrndup(path, (size_t)(end - path)) : NULL;
}

bool path_is_in_checkout(const char *path, const char *home)
{
	AUTO_FREE char *folder = xstrdup(path);

	for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
		struct stat status;

		*slash = '\0';
		if (text_equal(folder, home))
			break;
		AUTO_FREE char *dot_git = xasprintf("%s/.git", folder);
		if (lstat(dot_git, &status) == 0)
			return true;
	}
	return false;
}
