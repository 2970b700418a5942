/* A repository's git folders and checkouts, and the pointers between them. */
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/survey/parts.h"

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

void git_read_config(struct survey *survey, const char *folder, const char *name, size_t limit,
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
	git_read_config(survey, git_dir, "config", MOST_CONFIG_BYTES, &config);
	git_read_config(survey, git_dir, "config.worktree", MOST_CONFIG_BYTES, &config);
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

bool git_is_known(const struct survey *survey, const char *git_dir)
{
	AUTO_FREE char *key = xasprintf("place:%s", git_dir);

	return strmap_get(&survey->seen, key) != NULL;
}

bool git_add_place(struct survey *survey, const char *git_dir, const char *common, const char *top,
		   bool is_stray)
{
	AUTO_FREE char *back = place_join(git_dir, "gitdir");

	if (git_is_known(survey, git_dir))
		return true;
	if ((is_stray && has_planted_links(git_dir)) ||
	    !survey_spend(survey, &survey->budget.git_dirs, 1))
		return false;
	if (!survey_add(survey, SET_GIT_DIRS, git_dir) &&
	    !strlist_has(&survey->sets[SET_GIT_DIRS], git_dir))
		return false;
	survey_is_new(survey, "place", git_dir);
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

char *git_agreed_top(struct survey *survey, const char *git_dir)
{
	AUTO_FREE char *top = git_claimed_top(survey, git_dir);

	if (!top && text_equal(basename(git_dir), ".git"))
		top = place_parent(git_dir);
	AUTO_FREE char *back = top ? git_dir_of(survey, top) : NULL;
	return text_equal(back, git_dir) ? TAKE(top) : NULL;
}

void git_add_bare(struct survey *survey, const char *git_dir)
{
	AUTO_FREE char *top = git_agreed_top(survey, git_dir);

	git_add_place(survey, git_dir, git_dir, top, false);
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
	git_add_place(survey, git_dir, common, top, false);
	if (is_linked)
		git_add_bare(survey, common);
}

void git_apply_settings_from(struct survey *survey, size_t first)
{
	for (size_t i = first; i < survey->repositories.count; i++)
		if (!survey->repositories.items[i].is_stray)
			git_apply_settings(survey, &survey->repositories.items[i]);
	for (size_t i = first; i < survey->repositories.count; i++)
		if (survey->repositories.items[i].is_stray)
			git_apply_settings(survey, &survey->repositories.items[i]);
}
