/* A folder of git hooks: which are active, and what they lead to. */
#include <dirent.h>
#include <string.h>

#include "base/text.h"
#include "policy/survey/parts.h"

/* From githooks(5). */
static const char *const hook_names[] = {
	"applypatch-msg",
	"pre-applypatch",
	"post-applypatch",
	"pre-commit",
	"pre-merge-commit",
	"prepare-commit-msg",
	"commit-msg",
	"post-commit",
	"pre-rebase",
	"post-checkout",
	"post-merge",
	"pre-push",
	"pre-receive",
	"update",
	"proc-receive",
	"post-receive",
	"post-update",
	"reference-transaction",
	"push-to-checkout",
	"pre-auto-gc",
	"post-rewrite",
	"sendemail-validate",
	"fsmonitor-watchman",
	"p4-changelist",
	"p4-prepare-changelist",
	"p4-post-changelist",
	"p4-pre-submit",
	"post-index-change",
};

/* Hook runners keep the hook that they replaced as NAME.legacy, and start it. */
static bool is_hook(const char *path, bool needs_no_mode)
{
	const char *name = basename(path);
	const char *ending = strchrnul(name, '.');
	AUTO_FREE char *stem = xstrndup(name, (size_t)(ending - name));
	struct stat status;

	if (!IS_AMONG(stem, hook_names) || (*ending && !text_equal(ending, ".legacy")))
		return false;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       (needs_no_mode || (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)));
}

static bool follow(struct survey *survey, const char *hooks, const char *top, bool is_huskys)
{
	AUTO_FREE char *folder = survey_follow(survey, "/", hooks);
	AUTO_STRLIST struct strlist entries = { 0 };
	const bool is_wide = survey_is_too_wide(survey, folder);
	bool is_active = false;

	if (is_wide || !survey_list(survey, hooks, DT_UNKNOWN, &entries)) {
		strlist_done(&entries);
		for (size_t i = 0; i < COUNT_OF(hook_names); i++)
			strlist_adopt(&entries, place_join(hooks, hook_names[i]));
	}
	FOR_EACH(entry, &entries) {
		if (text_equal(strrchr(*entry, '.'), ".sample") ||
		    !survey_spend(survey, &survey->budget.looks, 1))
			continue;
		/* A hook is often a link to a script in the checkout. */
		if (!is_wide && place_has("/", *entry, S_IFLNK)) {
			AUTO_FREE char *target = survey_follow(survey, "/", *entry);

			if (!path_beneath(target, folder) &&
			    !(survey->within && place_has("/", target, S_IFDIR)))
				survey_protect(survey, SET_GIT_HOOKED, *entry);
		}
		if (!is_hook(*entry, is_huskys))
			continue;
		is_active = true;
		scripts_queue(survey, &(struct script){ .path = *entry,
							.folder = (char *)top,
							.top = (char *)top });
	}
	return is_active;
}

bool git_follow_hooks(struct survey *survey, const char *hooks, const char *top)
{
	return follow(survey, hooks, top, false);
}

static void protect_folder(struct survey *survey, const char *hooks, bool by_name)
{
	AUTO_FREE char *target = survey_follow(survey, "/", hooks);

	if (!by_name && !survey_is_too_wide(survey, target)) {
		survey_protect(survey, SET_GIT_HOOKED, hooks);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(hook_names); i++) {
		AUTO_FREE char *hook = place_join(hooks, hook_names[i]);

		if (!place_has("/", hook, S_IFDIR))
			survey_protect(survey, SET_GIT_HOOKED, hook);
	}
}

bool git_protect_hooks(struct survey *survey, const char *hooks, const char *top, bool is_stray)
{
	AUTO_FREE char *tidy = path_tidy(hooks);
	AUTO_FREE char *parent = place_parent(tidy);

	if (text_equal(tidy, "/dev/null"))
		return false;
	protect_folder(survey, hooks, is_stray);
	const bool is_active = follow(survey, hooks, top, false);
	/* Husky's hooks only start the scripts in the folder above them. */
	if (!text_equal(basename(tidy), "_"))
		return is_active;
	protect_folder(survey, parent, is_stray || !text_equal(basename(parent), ".husky"));
	return follow(survey, parent, top, true) || is_active;
}
