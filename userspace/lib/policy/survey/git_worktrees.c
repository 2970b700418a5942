/* Linked worktrees, of which a sandbox can add any number. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/survey/parts.h"

#define MOST_OVERFLOWS 16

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

struct dated {
	const char *path;
	int64_t born; /* nanoseconds; no program can set it */
};

static struct dated date(const char *path)
{
	struct statx status;

	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) < 0 ||
	    !(status.stx_mask & STATX_BTIME))
		return (struct dated){ path, 0 };
	return (struct dated){ path,
			       status.stx_btime.tv_sec * 1000000000 + status.stx_btime.tv_nsec };
}

static int by_age(const void *a, const void *b)
{
	const int64_t first = ((const struct dated *)a)->born;
	const int64_t second = ((const struct dated *)b)->born;

	return (first > second) - (first < second);
}

/* Oldest first, so that a sandbox's do not take the budget from those that were there before. */
static void add_worktrees_of(struct survey *survey, const char *common)
{
	AUTO_FREE char *folder = place_join(common, "worktrees");
	AUTO_STRLIST struct strlist children = { 0 };

	if (!place_has(common, "worktrees", S_IFDIR))
		return;
	bool is_whole = !place_has(common, "worktrees", S_IFLNK) &&
			survey_list(survey, folder, DT_DIR, &children);
	AUTO_FREE struct dated *dated = xcalloc(children.count + 1, sizeof(*dated));
	for (size_t i = 0; i < children.count; i++)
		dated[i] = date(children.items[i]);
	qsort(dated, children.count, sizeof(*dated), by_age);
	for (size_t i = 0; i < children.count && i < LIMIT_GIT_WORKTREES; i++) {
		AUTO_FREE char *top = git_agreed_top(survey, dated[i].path);

		is_whole &= git_add_place(survey, dated[i].path, common, top, true);
	}
	if (!is_whole || children.count > LIMIT_GIT_WORKTREES)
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

		git_add_unregistered(survey, modules, 0);
	}
	git_apply_settings_from(survey, first);
}
