#include "policy/git.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "cgfence/limits.h"
#include "policy/gitconfig.h"
#include "policy/validate.h"
#include "util/file.h"
#include "util/text.h"

/* Git's own bound on includes; also ample for submodules within submodules. */
#define MOST_DEPTH 10
#define MOST_VISITS (4 * (size_t)LIMIT_GIT_DIRS)
#define MOST_CONFIG_BYTES (256 << 20)

static void read_config(struct git_survey *survey, const char *path, struct git_config *config)
{
	if (survey->bytes <= MOST_CONFIG_BYTES)
		survey->bytes += git_config_read(path, config);
}

/* Returns whether the path is new to the set. */
static bool add(struct git_survey *survey, enum path_set set, const char *path)
{
	AUTO_FREE char *tidy = path_tidy(path);
	AUTO_FREE char *key = xasprintf("%d%s", set, tidy);
	void **listed = strmap_slot(&survey->listed, key);

	/* /dev/null is how a setting is switched off, and has to stay writable. */
	if (*listed || !path_is_normal(tidy) || text_equal(tidy, "/dev/null"))
		return false;
	*listed = survey;
	strlist_add(&survey->sets[set], tidy);
	return true;
}

static char *join(const char *folder, const char *path)
{
	return path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", folder, path);
}

static char *follow(struct git_survey *survey, const char *folder, const char *path)
{
	AUTO_FREE char *joined = join(folder, path);

	return route_target(survey->cache, joined);
}

static bool has(const char *folder, const char *name, mode_t type)
{
	AUTO_FREE char *path = join(folder, name);
	struct stat status;

	return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

/* Where the file `name` in `folder` points after `prefix`, or NULL. */
static char *read_pointer(struct git_survey *survey, const char *folder, const char *name,
			  const char *prefix)
{
	AUTO_FREE char *path = join(folder, name);
	AUTO_FREE char *text = git_file_read(path);
	const char *target = text ? text_after(text, prefix) : NULL;

	return target && *target ? follow(survey, folder, target) : NULL;
}

static void list_folder(const char *folder, unsigned char type, struct strlist *ret)
{
	AUTO_DIR DIR *dir = opendir(folder);

	for (const struct dirent *entry;
	     dir && ret->count <= MOST_VISITS && (entry = readdir(dir));)
		if ((entry->d_type == type || entry->d_type == DT_UNKNOWN) &&
		    !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			strlist_adopt(ret, join(folder, entry->d_name));
}

/* A hook is often a link to a script in the checkout. */
static void add_linked_hooks(struct git_survey *survey, const char *hooks)
{
	AUTO_STRLIST struct strlist links = { 0 };

	list_folder(hooks, DT_LNK, &links);
	FOR_EACH(link, &links) {
		AUTO_FREE char *target = route_target(survey->cache, *link);
		AUTO_FREE char *folder = route_target(survey->cache, hooks);

		if (!path_beneath(target, folder))
			add(survey, SET_GIT_HOOKED, *link);
	}
}

static void add_hooks(struct git_survey *survey, const char *top, const char *value)
{
	AUTO_FREE char *joined = join(top, value);
	AUTO_FREE char *hooks = path_tidy(joined);

	if (!add(survey, SET_GIT_HOOKED, hooks))
		return;
	add_linked_hooks(survey, hooks);
	/* Husky's hooks only start the scripts in the folder above them. */
	if (text_equal(basename(hooks), "_") && strstr(hooks, "/.husky/_")) {
		*strrchr(hooks, '/') = '\0';
		add(survey, SET_GIT_HOOKED, hooks);
	}
}

static bool names_a_file_to_read(const char *key)
{
	static const char *const keys[] = {
		"include.path",        "includeif.path",  "core.hookspath",   "core.excludesfile",
		"core.attributesfile", "commit.template", "init.templatedir",
	};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (text_equal(key, keys[i]))
			return true;
	return false;
}

/* `top` is the checkout's top, or NULL for the user's own configuration. */
static void survey_config(struct git_survey *survey, const char *path, const char *top, int depth)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };
	AUTO_FREE char *folder = xstrndup(path, (size_t)(strrchr(path, '/') - path));

	if (depth > MOST_DEPTH || (depth && ++survey->visits > MOST_VISITS))
		return;
	read_config(survey, path, &config);
	FOR_EACH(setting, &config.settings) {
		if (!setting->value[0] || !names_a_file_to_read(setting->key))
			continue;
		AUTO_FREE char *value = text_after(setting->value, "~/")
						? join(survey->variables->home, setting->value + 2)
						: xstrdup(setting->value);
		AUTO_FREE char *file = join(folder, value);
		const bool includes = text_after(setting->key, "include");

		if (!top && (includes || value[0] == '/'))
			add(survey, SET_GIT_USER_FILES, file);
		if (includes) {
			add(survey, SET_GIT_HOOKED, file);
			survey_config(survey, file, top, depth + 1);
		} else if (text_equal(setting->key, "core.hookspath")) {
			if (top || value[0] == '/')
				add_hooks(survey, top ?: "", value);
			else
				strlist_add(&survey->user_hooks, value);
		}
	}
}

/* A place that the environment moves; base names the usual ones itself. */
static void survey_moved(struct git_survey *survey, const char *text, bool is_config)
{
	AUTO_FREE char *path = NULL;
	struct error unset;

	if (expand_value(survey->variables, text, &path, &unset) < 0 || path[0] != '/')
		return;
	add(survey, SET_GIT_USER_FILES, path);
	if (is_config) {
		add(survey, SET_GIT_HOOKED, path);
		survey_config(survey, path, NULL, 0);
	}
}

void git_survey_user(struct git_survey *survey)
{
	static const char *const files[] = { "/etc/gitconfig", ".config/git/config", ".gitconfig" };

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_FREE char *path = join(survey->variables->home, files[i]);

		survey_config(survey, path, NULL, 0);
	}
	survey_moved(survey, "${env:GIT_CONFIG_SYSTEM}", true);
	survey_moved(survey, "${env:GIT_CONFIG_GLOBAL}", true);
	survey_moved(survey, "${env:XDG_CONFIG_HOME}/git/config", true);
	survey_moved(survey, "${env:XDG_CONFIG_HOME}/git/ignore", false);
	survey_moved(survey, "${env:XDG_CONFIG_HOME}/git/attributes", false);
}

/* The checkout that a git folder says it belongs to, or NULL. */
static char *claimed_top(struct git_survey *survey, const char *git_dir)
{
	AUTO_FREE char *pointer = read_pointer(survey, git_dir, "gitdir", "");
	AUTO_FREE char *path = join(git_dir, "config");
	AUTO_FREE char *own_path = join(git_dir, "config.worktree");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	if (pointer)
		return follow(survey, pointer, "..");
	read_config(survey, path, &config);
	read_config(survey, own_path, &config);
	const char *top = git_config_get(&config, "core.worktree");
	return top ? follow(survey, git_dir, top) : NULL;
}

static void survey_checkout(struct git_survey *survey, const char *top, int depth);
static void survey_git_dir(struct git_survey *survey, const char *git_dir, int depth);

/* A submodule's name may hold slashes, so its git folder lies at any depth. */
static void survey_children(struct git_survey *survey, const char *folder, int depth)
{
	AUTO_STRLIST struct strlist children = { 0 };

	list_folder(folder, DT_DIR, &children);
	FOR_EACH(child, &children) {
		if (++survey->visits > MOST_VISITS)
			return;
		if (has(*child, "config", S_IFREG) || has(*child, "commondir", S_IFREG))
			survey_git_dir(survey, *child, depth + 1);
		else
			survey_children(survey, *child, depth);
	}
}

static void survey_git_dir(struct git_survey *survey, const char *git_dir, int depth)
{
	if (!add(survey, SET_GIT_DIRS, git_dir))
		return;
	AUTO_FREE char *top = claimed_top(survey, git_dir);
	AUTO_FREE char *hooks = join(git_dir, "hooks");
	AUTO_FREE char *modules = join(git_dir, "modules");
	AUTO_FREE char *worktrees = join(git_dir, "worktrees");

	if (!top && text_equal(basename(git_dir), ".git"))
		top = follow(survey, git_dir, "..");
	if (has(git_dir, "gitdir", S_IFREG)) {
		AUTO_FREE char *back = join(git_dir, "gitdir");

		add(survey, SET_GIT_POINTERS, back);
	}
	add_linked_hooks(survey, hooks);
	survey_children(survey, modules, depth);
	survey_children(survey, worktrees, depth);
	if (top)
		survey_checkout(survey, top, depth + 1);
}

static void survey_settings(struct git_survey *survey, const char *git_dir, const char *common,
			    const char *top)
{
	AUTO_FREE char *shared = join(common, "config");
	AUTO_FREE char *own = join(git_dir, "config.worktree");

	survey_config(survey, shared, top, 0);
	survey_config(survey, own, top, 0);
	FOR_EACH(hooks, &survey->user_hooks)
		add_hooks(survey, top, *hooks);
}

static void survey_submodules(struct git_survey *survey, const char *top, int depth)
{
	AUTO_FREE char *path = join(top, ".gitmodules");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	read_config(survey, path, &config);
	FOR_EACH(setting, &config.settings) {
		if (!text_equal(setting->key, "submodule.path"))
			continue;
		AUTO_FREE char *folder = follow(survey, top, setting->value);
		if (path_beneath(folder, top))
			survey_checkout(survey, folder, depth + 1);
	}
}

/* The git folder of the checkout at `top`, or NULL. */
static char *git_dir_of(struct git_survey *survey, const char *top)
{
	return has(top, ".git", S_IFDIR) ? follow(survey, top, ".git")
					 : read_pointer(survey, top, ".git", "gitdir: ");
}

static void survey_checkout(struct git_survey *survey, const char *top, int depth)
{
	AUTO_FREE char *dot_git = join(top, ".git");
	void **seen = strmap_slot(&survey->listed, dot_git);

	if (*seen || depth > 10 * MOST_DEPTH || ++survey->visits > MOST_VISITS)
		return;
	*seen = survey;
	add(survey, SET_GIT_TOPS, top);
	/* As written, so that a .git that is a symlink cannot be pointed elsewhere. */
	if (has(top, ".git", S_IFDIR))
		survey_git_dir(survey, dot_git, depth);
	else
		add(survey, SET_GIT_POINTERS, dot_git);
	AUTO_FREE char *git_dir = git_dir_of(survey, top);
	if (!git_dir)
		return;
	AUTO_FREE char *common = read_pointer(survey, git_dir, "commondir", "") ?: xstrdup(git_dir);
	survey_git_dir(survey, git_dir, depth);
	survey_git_dir(survey, common, depth);
	if (!depth)
		add(survey, SET_GIT_COMMON, common);
	survey_settings(survey, git_dir, common, top);
	survey_submodules(survey, top, depth);
}

static bool is_users_store(const struct git_survey *survey, const char *folder)
{
	AUTO_FREE char *homes = join(survey->variables->home, ".git");
	struct stat status;

	return stat(folder, &status) == 0 && status.st_uid == survey->variables->uid &&
	       has(folder, "HEAD", S_IFREG) && has(folder, "objects", S_IFDIR) &&
	       !path_beneath(survey->variables->home, folder) && !text_equal(folder, homes) &&
	       !text_equal(folder, "/.git");
}

/* The folder that holds the objects and refs of `top`, if it agrees that it does; else NULL. */
static char *vouched_store(struct git_survey *survey, const char *top, const char *git_dir)
{
	/* If this one is a symlink, the resolver judges it like any other link in a grant. */
	if (has(top, ".git", S_IFDIR))
		return join(top, ".git");

	AUTO_FREE char *claimed = claimed_top(survey, git_dir);
	AUTO_FREE char *common = read_pointer(survey, git_dir, "commondir", "");

	if (!text_equal(claimed, top) || path_beneath(git_dir, top))
		return NULL;
	if (!common)
		return xstrdup(git_dir);
	AUTO_FREE char *expected = xasprintf("%s/worktrees/%s", common, basename(git_dir));
	return text_equal(expected, git_dir) ? TAKE(common) : NULL;
}

static void grant(struct git_survey *survey, const char *top, const char *workspace)
{
	AUTO_FREE char *git_dir = git_dir_of(survey, top);

	if (!git_dir || path_beneath(git_dir, workspace) ||
	    path_beneath(survey->variables->home, top))
		return;
	AUTO_FREE char *store = vouched_store(survey, top, git_dir);
	if (!store || !is_users_store(survey, store)) {
		strlist_adopt(
			survey->notes,
			xasprintf("%s/.git leads to %s, which is not known to be your "
				  "repository for this checkout; if it is, grant it with --write",
				  top, git_dir));
		return;
	}
	add(survey, SET_GIT_STORE, store);
	AUTO_FREE char *parent = xstrdup(workspace);
	while (strlen(parent) > strlen(top)) {
		*strrchr(parent, '/') = '\0';
		add(survey, SET_GIT_PARENTS, parent);
	}
}

/* HEAD alone would not do: a sandbox can remove it, but never a protected config. */
static bool is_checkout(const char *folder)
{
	return has(folder, ".git/config", S_IFREG) || has(folder, ".git", S_IFREG) ||
	       has(folder, ".git/HEAD", S_IFREG);
}

int git_survey_folder(struct git_survey *survey, const char *folder, bool is_workspace,
		      struct error *error)
{
	AUTO_FREE char *top = xstrdup(folder);

	if (!has(folder, "HEAD", S_IFREG) || !has(folder, "objects", S_IFDIR))
		add(survey, SET_GIT_TOPS, folder);
	while (!is_checkout(top)) {
		if (!*top)
			return 0;
		*strrchr(top, '/') = '\0';
	}
	survey_checkout(survey, top, 0);
	if (is_workspace && *top)
		grant(survey, top, folder);
	if (survey->bytes > MOST_CONFIG_BYTES)
		return fail(error, -E2BIG,
			    "the git configuration of %s comes to more than %d MiB; trim it", top,
			    MOST_CONFIG_BYTES >> 20);
	if (survey->visits > MOST_VISITS || survey->sets[SET_GIT_DIRS].count > LIMIT_GIT_DIRS)
		return fail(error, -E2BIG,
			    "the repository at %s has more than %d worktrees, submodules and "
			    "includes to protect; remove some, as with `git worktree prune`",
			    top, LIMIT_GIT_DIRS);
	return 0;
}

void git_survey_done(struct git_survey *survey)
{
	strmap_done(&survey->listed);
	strlist_done(&survey->user_hooks);
}
