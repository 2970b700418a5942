/* Submodules: first those that the protected configuration registers, then all that look like one.
 */
#include <dirent.h>
#include <string.h>

#include "base/text.h"
#include "policy/survey/parts.h"

#define MOST_GITMODULES_BYTES (1 << 20)
#define MOST_MODULE_NAMES 16

/* The place of a submodule. Git looks at any .git there, even if it was never checked out. */
static void add_inner(struct survey *survey, const char *top, const char *path)
{
	AUTO_FREE char *folder = survey_follow(survey, top, path);
	AUTO_FREE char *dot_git = place_join(folder, ".git");
	const char *inner = path_beneath(folder, top);

	if (!inner || !*inner)
		return;
	if (place_has(folder, ".git", S_IFLNK))
		survey_pin(survey, SET_GIT_POINTERS, dot_git);
	else if (place_has(folder, ".git", S_IFDIR))
		git_add_place(survey, dot_git, dot_git, folder, true);
	else
		survey_add(survey, SET_GIT_POINTERS, dot_git);
}

static void add_module(struct survey *survey, const char *git_dir, bool is_stray)
{
	AUTO_FREE char *claimed = git_claimed_top(survey, git_dir);
	AUTO_FREE char *agreed = is_stray ? git_agreed_top(survey, git_dir) : NULL;
	const bool is_checked_out = claimed && place_has(claimed, ".git", S_IFREG);

	git_add_place(survey, git_dir, git_dir, !is_stray && is_checked_out ? claimed : agreed,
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
		if (path_beneath(git_dir, modules) && path_beneath(modules, place->git_dir) &&
		    place_has(git_dir, "config", S_IFREG))
			add_module(survey, git_dir, false);
		else if (place->top)
			add_inner(survey, place->top, *name);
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
	git_apply_settings_from(survey, first);
}

/* A submodule's name may hold slashes, so its git folder lies at any depth. */
void git_add_unregistered(struct survey *survey, const char *folder, int depth)
{
	AUTO_STRLIST struct strlist children = { 0 };

	if (depth < MOST_MODULE_NAMES && !place_has("/", folder, S_IFLNK))
		survey_list(survey, folder, DT_DIR, &children);
	FOR_EACH(child, &children) {
		if (!survey_spend(survey, &survey->budget.looks, 1) || git_is_known(survey, *child))
			continue;
		if (git_is_git_dir(survey, *child))
			add_module(survey, *child, true);
		else
			git_add_unregistered(survey, *child, depth + 1);
	}
}

static void add_listed(struct survey *survey, const char *top)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_read_config(survey, top, ".gitmodules", MOST_GITMODULES_BYTES, &config);
	FOR_EACH(setting, &config.settings)
		if (text_equal(setting->key, "submodule.path") && survey->budget.looks)
			add_inner(survey, top, setting->value);
}

void git_add_strays(struct survey *survey)
{
	const size_t first = survey->repositories.count;

	/* A push runs the hooks of the repository that receives it. */
	FOR_EACH(remote, &survey->local_remotes)
		git_add_place(survey, *remote, *remote, NULL, true);
	for (size_t i = 0; i < survey->repositories.count; i++) {
		const struct repository_place place = survey->repositories.items[i];
		AUTO_FREE char *modules = place_join(place.git_dir, "modules");

		if (place.top)
			add_listed(survey, place.top);
		git_add_unregistered(survey, modules, 0);
	}
	git_apply_settings_from(survey, first);
}
