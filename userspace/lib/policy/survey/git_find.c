/* Which repository a folder is in, as git would decide it, and whether that one is granted. */
#include <string.h>

#include "base/text.h"
#include "policy/survey/parts.h"

static bool is_user(const struct survey *survey, uid_t owner)
{
	if (owner == survey->variables->uid)
		return true;
	AUTO_FREE char *caller =
		survey->variables->uid ? NULL : survey_variable(survey, "SUDO_UID");
	AUTO_FREE char *number = xasprintf("%u", owner);
	return text_equal(caller, number);
}

static bool is_owned(const struct survey *survey, const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && is_user(survey, status.st_uid);
}

static bool is_declared_safe(struct survey *survey, const char *top)
{
	FOR_EACH(value, &survey->safe_directories) {
		if (text_equal(*value, "*"))
			return true;
		if ((*value)[0] != '/')
			continue;
		const bool is_tree = text_equal(basename(*value), "*");
		AUTO_FREE char *named = is_tree ? place_parent(*value) : xstrdup(*value);
		AUTO_FREE char *folder = survey_follow(survey, "/", named);
		const char *rest = path_beneath(top, folder);
		if (rest && is_tree == (*rest != '\0'))
			return true;
	}
	return false;
}

static bool is_users_checkout(struct survey *survey, const char *top)
{
	AUTO_FREE char *dot_git = place_join(top, ".git");
	AUTO_FREE char *git_dir = git_dir_of(survey, top);
	const bool has_git_dir = git_dir && place_has(git_dir, ".", S_IFDIR);

	if (is_owned(survey, top) && is_owned(survey, dot_git) &&
	    (!has_git_dir || is_owned(survey, git_dir)))
		return true;
	return is_declared_safe(survey, top);
}

static bool is_users_store(const struct survey *survey, const char *folder)
{
	AUTO_FREE char *homes = place_join(survey->variables->home, ".git");
	struct stat status;

	return stat(folder, &status) == 0 && is_user(survey, status.st_uid) &&
	       place_has(folder, "HEAD", S_IFREG) && place_has(folder, "objects", S_IFDIR) &&
	       !path_beneath(survey->variables->home, folder) && !text_equal(folder, homes) &&
	       !text_equal(folder, "/.git");
}

/* The folder that holds the objects and refs of `top`, if it agrees that it does; else NULL. */
static char *vouched_store(struct survey *survey, const char *top, const char *git_dir)
{
	/* If this one is a symlink, the resolver judges it like any other link in a grant. */
	if (place_has(top, ".git", S_IFDIR))
		return place_join(top, ".git");

	AUTO_FREE char *claimed = git_claimed_top(survey, git_dir);
	AUTO_FREE char *common = git_read_pointer(survey, git_dir, "commondir", "");

	if (!text_equal(claimed, top) || path_beneath(git_dir, top))
		return NULL;
	if (!common)
		return xstrdup(git_dir);
	AUTO_FREE char *expected = xasprintf("%s/worktrees/%s", common, basename(git_dir));
	return text_equal(expected, git_dir) ? TAKE(common) : NULL;
}

static void grant(struct survey *survey, const char *top, const char *workspace)
{
	AUTO_FREE char *git_dir = git_dir_of(survey, top);

	if (!git_dir || path_beneath(git_dir, workspace) ||
	    path_beneath(survey->variables->home, top))
		return;
	AUTO_FREE char *store = vouched_store(survey, top, git_dir);
	if (!store || !is_users_store(survey, store)) {
		strlist_adopt(
			survey->notes,
			xasprintf("%s/.git leads to %.1000s, which is not known to be your "
				  "repository for this checkout; if it is, grant it with --write",
				  top, git_dir));
		return;
	}
	survey_add(survey, SET_GIT_STORE, store);
	AUTO_FREE char *parent = xstrdup(workspace);
	while (strlen(parent) > strlen(top)) {
		*strrchr(parent, '/') = '\0';
		survey_add(survey, SET_GIT_PARENTS, parent);
	}
}

/* HEAD alone would not do: a sandbox may have removed it, but never a protected config. */
static bool is_checkout(const char *folder)
{
	return place_has(folder, ".git/config", S_IFREG) || place_has(folder, ".git", S_IFREG) ||
	       place_has(folder, ".git/HEAD", S_IFREG);
}

static bool is_ceiling(struct survey *survey, const char *folder)
{
	AUTO_FREE char *ceilings = survey_variable(survey, "GIT_CEILING_DIRECTORIES");
	bool follows_links = true;

	for (char *rest = ceilings, *entry; (entry = strsep(&rest, ":"));) {
		follows_links &= *entry != '\0';
		if (*entry != '/')
			continue;
		AUTO_FREE char *ceiling =
			follows_links ? survey_follow(survey, "/", entry) : path_tidy(entry);
		if (text_equal(ceiling, folder))
			return true;
	}
	return false;
}

static bool is_boundary(const struct survey *survey, const char *folder, const char *parent)
{
	static const char *const noes[] = { "0", "false", "no", "off" };
	struct stat inner, outer;

	if (stat(folder, &inner) < 0 || stat(parent, &outer) < 0 || inner.st_dev == outer.st_dev)
		return false;
	AUTO_FREE char *crosses = survey_variable(survey, "GIT_DISCOVERY_ACROSS_FILESYSTEM");
	return !crosses || IS_AMONG(crosses, noes);
}

static char *find_top(struct survey *survey, const char *start)
{
	AUTO_FREE char *folder = xstrdup(start);

	while (!is_checkout(folder)) {
		AUTO_FREE char *parent = place_parent(folder);

		if (text_equal(folder, "/") || is_ceiling(survey, parent) ||
		    is_boundary(survey, folder, parent))
			return NULL;
		SWAP(folder, parent);
	}
	return TAKE(folder);
}

/* Whoever owns it and whatever is in it, somebody's git may come to use it. */
static void protect_dot_git(struct survey *survey, const char *start, bool even_if_absent)
{
	AUTO_FREE char *dot_git = place_join(start, ".git");
	AUTO_FREE char *target = survey_follow(survey, start, ".git");
	struct stat status;

	if (!even_if_absent && lstat(dot_git, &status) < 0)
		return;
	if (place_has(start, ".git", S_IFLNK) && !place_has(start, ".git", S_IFREG) &&
	    !git_is_git_dir(survey, target)) {
		survey_pin(survey, SET_GIT_POINTERS, dot_git);
	} else if (place_has(start, ".git", S_IFDIR)) {
		survey_add(survey, SET_GIT_DIRS, dot_git);
		survey_add(survey, SET_GIT_COMMON, dot_git);
	} else {
		survey_add(survey, SET_GIT_POINTERS, dot_git);
	}
}

static void leave_out(struct survey *survey, const char *top, const char *git_dir)
{
	AUTO_FREE char *word = text_for_shell(top);

	if (!survey_is_new(survey, "foreign", top))
		return;
	if (survey_inside(survey, git_dir) && place_has(git_dir, "worktrees", S_IFDIR))
		survey_add(survey, SET_GIT_OVERFLOW, git_dir);
	strlist_adopt(survey->notes,
		      xasprintf("the repository at %s belongs to another user, so its settings are "
				"not read; if you trust it, run `git config --global --add "
				"safe.directory %s`",
				top, word));
}

static void find_bare(struct survey *survey, const char *start)
{
	survey_add(survey, SET_GIT_DIRS, start);
	survey_add(survey, SET_GIT_COMMON, start);
	if (is_owned(survey, start) || is_declared_safe(survey, start))
		git_add_bare(survey, start);
	else
		leave_out(survey, start, start);
}

/* It is no repository as it stands, but will be once the user has put its HEAD back. */
static void protect_headless(struct survey *survey, const char *start)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };
	AUTO_FREE char *path = place_join(start, "config");
	AUTO_FREE char *hooks = place_join(start, "hooks");
	AUTO_FREE char *text =
		place_has(start, "objects", S_IFDIR) || place_has(start, "hooks", S_IFDIR)
			? survey_read(survey, path, MOST_CONFIG_BYTES)
			: NULL;

	git_config_parse(text ?: "", &config);
	if (!text_equal(git_config_get(&config, "core.bare"), "true"))
		return;
	survey_protect(survey, SET_GIT_HOOKED, path);
	survey_protect(survey, SET_GIT_HOOKED, hooks);
}

void git_find(struct survey *survey, const char *start, bool is_workspace)
{
	AUTO_FREE char *top = find_top(survey, start);
	const bool is_bare = !text_equal(top, start) && git_is_bare(start);
	const bool is_users = top && is_users_checkout(survey, top);

	strlist_add(&survey->start_tops, start);
	/* A new .git would stand in for the repository that git finds now. */
	protect_dot_git(survey, start,
			is_bare || (is_users && is_workspace &&
				    !path_beneath(survey->variables->home, top)));
	if (is_bare) {
		find_bare(survey, start);
	} else {
		survey_add(survey, SET_GIT_TOPS, start);
		protect_headless(survey, start);
	}
	if (!top)
		return;
	if (!is_users) {
		AUTO_FREE char *dot_git = place_join(top, ".git");

		leave_out(survey, top, dot_git);
		return;
	}
	strlist_add(&survey->start_tops, top);
	git_add_checkout(survey, top);
	if (is_workspace)
		grant(survey, top, start);
}
