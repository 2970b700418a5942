#include "cgfence/limits.h"
#include "policy/survey/parts.h"

#define MOST_LOOKS 20000
#define MOST_BYTES (8 << 20)
/* A git folder comes with its checkout's top and two pointers. */
#define PATHS_FOR(git_dirs) (4 * (size_t)(git_dirs) + LIMIT_SCRIPTS / 4)

static void find_own(struct survey *survey)
{
	git_read_user_settings(survey);
	unasked_find_path_folders(survey);
}

static void find_repositories(struct survey *survey)
{
	FOR_EACH(start, survey->starts)
		git_find(survey, *start, start == survey->starts->items);
}

static void find_git_scripts(struct survey *survey)
{
	git_apply_settings_from(survey, 0);
}

struct step {
	void (*take)(struct survey *survey);
	size_t git_dirs, paths;
	const char *subject; /* for the note that it was cut short */
};

static const struct step steps[] = {
	{ find_own, 0, LIMIT_SCRIPTS / 4, "your git configuration and PATH" },
	{ find_repositories, LIMIT_GIT_STRAYS, PATHS_FOR(LIMIT_GIT_STRAYS), "the --write folders" },
	{ find_git_scripts, 0, LIMIT_SCRIPTS, "the repository's configuration and hooks" },
	{ unasked_read_settings, 0, LIMIT_SCRIPTS / 2, "the settings of agents and tools" },
	{ git_add_submodules, LIMIT_GIT_SUBMODULES, PATHS_FOR(LIMIT_GIT_SUBMODULES),
	  "the repository's submodules" },
	{ git_add_strays, LIMIT_GIT_STRAYS, PATHS_FOR(LIMIT_GIT_STRAYS) + LIMIT_GIT_SUBMODULES,
	  ".gitmodules and .git/modules" },
	{ git_add_worktrees, LIMIT_GIT_WORKTREES, PATHS_FOR(LIMIT_GIT_WORKTREES),
	  "the repository's worktrees" },
	{ scripts_follow_doubtful, 0, LIMIT_SCRIPTS / 4,
	  "the scripts that hooks and settings mention" },
};

static void take_step(struct survey *survey, const struct step *step)
{
	const size_t overflowing = survey->sets[SET_GIT_OVERFLOW].count;

	survey->budget = (struct budget){ .git_dirs = step->git_dirs,
					  .paths = step->paths,
					  .looks = MOST_LOOKS,
					  .bytes = MOST_BYTES };
	step->take(survey);
	unasked_read_hook_runners(survey);
	scripts_follow(survey);
	/* An overflow has a note of its own. */
	if (survey->budget.exceeded && survey->sets[SET_GIT_OVERFLOW].count == overflowing)
		strlist_adopt(survey->notes,
			      xasprintf("there is too much in %s to read it all, so some of what "
					"it has run may be writable; trim it",
					step->subject));
}

void survey_run(const struct variables *variables, const struct strlist *starts,
		struct resolution_cache *cache, struct strlist *sets, struct committed *committed,
		struct strlist *notes)
{
	struct survey survey = { .variables = variables,
				 .starts = starts,
				 .cache = cache,
				 .sets = sets,
				 .notes = notes };

	survey.search_path = survey_variable(&survey, "PATH");
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		take_step(&survey, &steps[i]);
	survey.budget = (struct budget){ .looks = MOST_LOOKS, .bytes = MOST_BYTES };
	git_find_committed(&survey, committed);
	FOR_EACH(place, &survey.repositories) {
		free(place->git_dir);
		free(place->common);
		free(place->top);
	}
	free(survey.repositories.items);
	free(survey.search_path);
	git_settings_done(&survey);
	scripts_done(&survey);
	strlist_done(&survey.local_remotes);
	strlist_done(&survey.start_tops);
	strmap_done(&survey.seen);
}
