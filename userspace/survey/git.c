/*
 * A repository's git folders and checkouts. Those that protected files name come first; those that
 * a sandbox could have added come last, and their settings reach only their own checkout.
 */
#include <dirent.h>
#include <string.h>

#include "cgfence/limits.h"
#include "survey/parts.h"
#include "util/text.h"

#define MOST_GITMODULES_BYTES (1 << 20)
#define MOST_MODULE_NAMES 16
#define MOST_OVERFLOWS 16

char *git_read_pointer(struct survey *survey, const char *folder, const char *name,
		       const char *prefix)
{
	AUTO_FREE char *path = place_join(folder, name);
	AUTO_FREE char *text = survey_read(survey, path, LIMIT_PATH_BYTES);
	const char *target = text ? text_after(text, prefix) : NULL;

	return target && *target ? survey_follow(survey, folder, target) : NULL;
}

char *git_dir_of(struct survey *survey, const char *top)
{
	if (place_has(top, ".git", S_IFDIR))
		return survey_follow(survey, top, ".git");
	return git_read_pointer(survey, top, ".git", "gitdir: ");
}

static void read_config(struct survey *survey, const char *folder, const char *name, size_t limit,
			struct git_config *config)
{
	AUTO_FREE char *path = place_join(folder, name);
	AUTO_FREE char *text = survey_read(survey, path, limit);

	git_config_parse(text ?: "", config);
}

char *git_claimed_top(struct survey *survey, const char *git_dir)
{
	AUTO_FREE char *pointer = git_read_pointer(survey, git_dir, "gitdir", "");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	if (pointer)
		return place_parent(pointer);
	read_config(survey, git_dir, "config", MOST_CONFIG_BYTES, &config);
	read_config(survey, git_dir, "config.worktree", MOST_CONFIG_BYTES, &config);
	const char *top = git_config_get(&config, "core.worktree");
	return top ? survey_follow(survey, git_dir, top) : NULL;
}

static bool holds_objects(const char *folder)
{
	return place_has(folder, "objects", S_IFDIR) && place_has(folder, "refs", S_IFDIR);
}

/* A sandbox can remove the objects and refs of one, but not its config. */
bool git_is_bare(const char *folder)
{
	return place_has(folder, "HEAD", S_IFREG) &&
	       (holds_objects(folder) || place_has(folder, "config", S_IFREG));
}

/* A pointer may name any folder, which must not become read-only for that alone. */
bool git_is_git_dir(const struct survey *survey, const char *folder)
{
	if (survey_is_too_wide(survey, folder))
		return false;
	if (text_equal(basename(folder), ".git") || git_is_bare(folder))
		return place_has(folder, ".", S_IFDIR);
	if (place_has(folder, "commondir", S_IFREG))
		return strstr(folder, "/worktrees/") != NULL;
	return place_has(folder, "config", S_IFREG) &&
	       (strstr(folder, "/modules/") || holds_objects(folder));
}

/* The rules for these names would hold wherever such a link leads. */
static bool has_planted_links(const char *git_dir)
{
	static const char *const names[] = { "config", "config.lock", "config.worktree",
					     "hooks",  "commondir",   "gitdir" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (place_has(git_dir, names[i], S_IFLNK))
			return true;
	return false;
}

static void add_top(struct survey *survey, const char *top)
{
	AUTO_FREE char *dot_git = place_join(top, ".git");

	survey_add(survey, SET_GIT_TOPS, top);
	if (place_has(top, ".git", S_IFREG))
		survey_protect(survey, SET_GIT_POINTERS, dot_git);
	else if (place_has(top, ".git", S_IFLNK))
		survey_pin(survey, SET_GIT_POINTERS, dot_git);
}

static bool is_known(const struct survey *survey, const char *git_dir)
{
	FOR_EACH(place, &survey->repositories)
		if (text_equal(place->git_dir, git_dir))
			return true;
	return false;
}

/* Returns false if the git folder is left without rules of its own. `top` may be NULL. */
static bool add_place(struct survey *survey, const char *git_dir, const char *common,
		      const char *top, bool is_stray)
{
	AUTO_FREE char *back = place_join(git_dir, "gitdir");

	if (is_known(survey, git_dir))
		return true;
	if ((is_stray && has_planted_links(git_dir)) ||
	    !survey_spend(survey, &survey->budget.git_dirs, 1))
		return false;
	if (!survey_add(survey, SET_GIT_DIRS, git_dir) &&
	    !strlist_has(&survey->sets[SET_GIT_DIRS], git_dir))
		return false;
	*ARRAY_ADD(&survey->repositories) = (struct repository_place){
		.git_dir = xstrdup(git_dir),
		.common = xstrdup(common),
		.top = top ? xstrdup(top) : NULL,
		.is_stray = is_stray,
	};
	if (top)
		add_top(survey, top);
	if (!text_equal(git_dir, common))
		survey_protect(survey, SET_GIT_POINTERS, back);
	return survey->budget.paths > 0 && survey->budget.looks > 0;
}

/* The checkout that a git folder names, if that one agrees; else NULL. */
static char *agreed_top(struct survey *survey, const char *git_dir)
{
	AUTO_FREE char *top = git_claimed_top(survey, git_dir);

	if (!top && text_equal(basename(git_dir), ".git"))
		top = place_parent(git_dir);
	AUTO_FREE char *back = top ? git_dir_of(survey, top) : NULL;
	return text_equal(back, git_dir) ? TAKE(top) : NULL;
}

void git_add_bare(struct survey *survey, const char *git_dir)
{
	AUTO_FREE char *top = agreed_top(survey, git_dir);

	add_place(survey, git_dir, git_dir, top, false);
}

void git_add_checkout(struct survey *survey, const char *top)
{
	AUTO_FREE char *git_dir = git_dir_of(survey, top);

	add_top(survey, top);
	if (!git_dir || !git_is_git_dir(survey, git_dir))
		return;
	AUTO_FREE char *pointed = git_read_pointer(survey, git_dir, "commondir", "");
	const bool is_linked = pointed && git_is_git_dir(survey, pointed);
	const char *common = is_linked ? pointed : git_dir;
	survey_add(survey, SET_GIT_COMMON, common);
	add_place(survey, git_dir, common, top, false);
	if (is_linked)
		git_add_bare(survey, common);
}

static void apply_settings_from(struct survey *survey, size_t first)
{
	for (size_t i = first; i < survey->repositories.count; i++)
		git_apply_settings(survey, &survey->repositories.items[i]);
}

/* A checkout that lies in `top`. One whose git folder is elsewhere is found from that folder. */
static void add_inner(struct survey *survey, const char *top, const char *path, bool is_stray)
{
	AUTO_FREE char *folder = survey_follow(survey, top, path);
	AUTO_FREE char *git_dir = place_join(folder, ".git");
	const char *inner = path_beneath(folder, top);

	if (inner && *inner && !place_has(folder, ".git", S_IFLNK) &&
	    place_has(git_dir, "config", S_IFREG))
		add_place(survey, git_dir, git_dir, folder, is_stray);
}

static void add_module(struct survey *survey, const char *git_dir, bool is_stray)
{
	AUTO_FREE char *claimed = git_claimed_top(survey, git_dir);
	AUTO_FREE char *agreed = is_stray ? agreed_top(survey, git_dir) : NULL;
	const bool is_checked_out = claimed && place_has(claimed, ".git", S_IFREG);

	add_place(survey, git_dir, git_dir, !is_stray && is_checked_out ? claimed : agreed,
		  is_stray);
}

static void add_registered(struct survey *survey, const struct repository_place *place)
{
	const struct git_actions *actions = git_actions_of(survey, place->common, "config");
	AUTO_FREE char *modules = survey_follow(survey, place->git_dir, "modules");

	FOR_EACH(name, &actions->submodules) {
		if (!survey->budget.looks)
			return;
		AUTO_FREE char *git_dir = survey_follow(survey, modules, *name);
		if (path_beneath(git_dir, place->git_dir) && git_is_git_dir(survey, git_dir))
			add_module(survey, git_dir, false);
		else if (place->top)
			add_inner(survey, place->top, *name, false);
	}
}

/* The places are taken by value in these loops, as adding one moves the array. */
void git_add_submodules(struct survey *survey)
{
	const size_t first = survey->repositories.count;

	for (size_t i = 0; i < survey->repositories.count; i++) {
		const struct repository_place place = survey->repositories.items[i];

		if (!place.is_stray)
			add_registered(survey, &place);
	}
	apply_settings_from(survey, first);
}

/* A submodule's name may hold slashes, so its git folder lies at any depth. */
static void add_unregistered(struct survey *survey, const char *folder, int depth)
{
	AUTO_STRLIST struct strlist children = { 0 };

	if (depth < MOST_MODULE_NAMES && !place_has("/", folder, S_IFLNK))
		survey_list(survey, folder, DT_DIR, &children);
	FOR_EACH(child, &children) {
		if (is_known(survey, *child) || !survey->budget.looks)
			continue;
		if (git_is_git_dir(survey, *child))
			add_module(survey, *child, true);
		else
			add_unregistered(survey, *child, depth + 1);
	}
}

static void add_listed(struct survey *survey, const char *top)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	read_config(survey, top, ".gitmodules", MOST_GITMODULES_BYTES, &config);
	FOR_EACH(setting, &config.settings)
		if (text_equal(setting->key, "submodule.path") && survey->budget.looks)
			add_inner(survey, top, setting->value, true);
}

void git_add_strays(struct survey *survey)
{
	const size_t first = survey->repositories.count;

	/* A push runs the hooks of the repository that receives it. */
	FOR_EACH(remote, &survey->local_remotes)
		add_place(survey, *remote, *remote, NULL, true);
	for (size_t i = 0; i < survey->repositories.count; i++) {
		const struct repository_place place = survey->repositories.items[i];
		AUTO_FREE char *modules = place_join(place.git_dir, "modules");

		if (place.top)
			add_listed(survey, place.top);
		add_unregistered(survey, modules, 0);
	}
	apply_settings_from(survey, first);
}

static void overflow(struct survey *survey, const char *common)
{
	struct strlist *set = &survey->sets[SET_GIT_OVERFLOW];

	/* Not by survey_add(), as the budget is what has run out. */
	if (set->count >= MOST_OVERFLOWS || strlist_has(set, common))
		return;
	strlist_add(set, common);
	strlist_adopt(survey->notes,
		      xasprintf("%s/worktrees has more than %d entries, or odd ones, so they are "
				"protected as a whole and `git worktree add` will fail; remove "
				"some, as with `git worktree prune`",
				common, LIMIT_GIT_WORKTREES));
}

static void add_worktrees_of(struct survey *survey, const char *common)
{
	AUTO_FREE char *folder = place_join(common, "worktrees");
	AUTO_STRLIST struct strlist children = { 0 };
	bool is_whole = true;

	if (!place_has(common, "worktrees", S_IFDIR))
		return;
	if (!place_has(common, "worktrees", S_IFLNK))
		survey_list(survey, folder, DT_DIR, &children);
	FOR_EACH(child, &children) {
		if (!survey->budget.git_dirs && !is_known(survey, *child)) {
			is_whole = false;
			break;
		}
		AUTO_FREE char *top = agreed_top(survey, *child);
		is_whole &= add_place(survey, *child, common, top, true);
	}
	if (!is_whole || !survey->budget.looks)
		overflow(survey, common);
}

void git_add_worktrees(struct survey *survey)
{
	const size_t first = survey->repositories.count;

	for (size_t i = 0; i < first; i++) {
		const struct repository_place place = survey->repositories.items[i];

		if (text_equal(place.git_dir, place.common))
			add_worktrees_of(survey, place.common);
	}
	/* A worktree has submodules of its own. */
	for (size_t i = first; i < survey->repositories.count; i++) {
		const struct repository_place place = survey->repositories.items[i];
		AUTO_FREE char *modules = place_join(place.git_dir, "modules");

		add_unregistered(survey, modules, 0);
	}
	apply_settings_from(survey, first);
}
