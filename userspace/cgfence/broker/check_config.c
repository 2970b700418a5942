#include "cgfence/broker/check_config.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/broker/check_git.h"
#include "cgfence/broker/check_remotes.h"
#include "cgfence/broker/checkouts.h"
#include "cgfence/copy/tree.h"
#include "cgfence/limits.h"

#define BOOLEAN "@(true|false|yes|no|on|off|0|1)"
#define WORD "+([[:alnum:]._/-])"
#define ANY "*"

enum key_flag {
	SUBSECTION = 1 << 0,
	IN_WORKTREE = 1 << 1, /* also in a config.worktree */
	ONLY_NEW = 1 << 2,    /* in the config of a submodule that is being made */
	STAYS = 1 << 3,       /* it cannot be removed */
};

static bool is_own_checkout(const struct config_change *change, const struct setting *setting);

/* The key and the value are patterns of fnmatch(). */
static const struct listed_key {
	const char *key, *value;
	unsigned int flags;
	bool (*is_safe)(const struct config_change *change, const struct setting *setting);
} listed_keys[] = {
	{ "branch.merge", "refs/*", SUBSECTION, NULL },
	{ "branch.remote", WORD, SUBSECTION, tracking_is_safe },
	{ "branch.pushremote", WORD, SUBSECTION, tracking_is_safe },
	{ "branch.rebase", WORD, SUBSECTION, NULL },
	{ "branch.@(description|*-merge-base)", ANY, SUBSECTION, NULL },
	{ "remote.url", ANY, SUBSECTION, remote_url_is_safe },
	{ "remote.fetch", ANY, SUBSECTION, refspec_is_safe },
	{ "remote.tagopt", "--?(no-)tags", SUBSECTION, NULL },
	{ "remote.@(prune|skipdefaultupdate)", BOOLEAN, SUBSECTION, NULL },
	{ "submodule.url", ANY, SUBSECTION, submodule_url_is_safe },
	{ "submodule.active", BOOLEAN, SUBSECTION, NULL },
	{ "submodule.update", "@(checkout|rebase|merge|none)", SUBSECTION, NULL },
	{ "submodule.branch", WORD, SUBSECTION, NULL },
	{ "core.sparsecheckout?(cone)", BOOLEAN, IN_WORKTREE, NULL },
	{ "index.sparse", BOOLEAN, IN_WORKTREE, NULL },
	{ "extensions.worktreeconfig", "true", STAYS, NULL },
	{ "core.repositoryformatversion", "[01]", STAYS, NULL },
	{ "core.worktree", ANY, IN_WORKTREE, is_own_checkout },
	{ "core.bare", "false", STAYS, NULL },
	{ "core.@(filemode|logallrefupdates)", BOOLEAN, 0, NULL },
	{ "core.@(autocrlf|eol)", WORD, 0, NULL },
	{ "core.@(symlinks|ignorecase)", BOOLEAN, ONLY_NEW | STAYS, NULL },
	{ "extensions.@(objectformat|refstorage)", "+([a-z0-9])", ONLY_NEW | STAYS, NULL },
	{ "lfs.repositoryformatversion", WORD, 0, NULL },
	{ "lfs.access", "@(basic|none)", SUBSECTION, NULL },
	{ "lfs.locksverify", BOOLEAN, SUBSECTION, NULL },
	{ "user.@(name|email)", "*([![:cntrl:]])", IN_WORKTREE, NULL },
	{ "@(pull.rebase|pull.ff|merge.ff|merge.conflictstyle|init.defaultbranch)", WORD, 0, NULL },
	{ "@(push.autosetupremote|fetch.prune|rebase.autosquash|rebase.autostash)", BOOLEAN, 0,
	  NULL },
	{ "@(advice.*|color.ui|gc.auto|maintenance.auto)", WORD, 0, NULL },
};

static bool matches(const char *pattern, const char *text)
{
	return text && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* The longest values are matched by a plain star, as the other patterns backtrack. */
static bool value_matches(const char *pattern, const char *value)
{
	return value && (strlen(value) <= LIMIT_NAME_BYTES * 4 || !strchr(pattern, '(')) &&
	       matches(pattern, value);
}

static bool is_own_checkout(const struct config_change *change, const struct setting *setting)
{
	AUTO_FREE char *top = plain_target(change->git_dir, setting->value);
	AUTO_FREE char *real = top ? realpath(top, NULL) : NULL;
	AUTO_FREE char *back = real ? checkout_git_dir(real) : NULL;

	return text_equal(top, real) && text_equal(back, change->git_dir) &&
	       checkout_is_inner(change->session, top) &&
	       (checkout_is_new(change->session, top) || checkout_find_old(change->session, top));
}

static const struct listed_key *find_listed(const struct config_change *change,
					    const struct setting *setting)
{
	for (size_t i = 0; i < COUNT_OF(listed_keys); i++) {
		const struct listed_key *listed = &listed_keys[i];

		if (!(listed->flags & SUBSECTION) == !setting->subsection &&
		    (change->is_shared || (listed->flags & IN_WORKTREE)) &&
		    (change->is_new || !(listed->flags & ONLY_NEW)) &&
		    value_matches(listed->key, setting->key))
			return listed;
	}
	return NULL;
}

/* Tools keep notes of their own with a branch, which move with it when it is renamed. */
static bool is_branch_note(const struct setting *setting)
{
	return setting->subsection && text_after(setting->key, "branch.") &&
	       !matches("branch.@(remote|pushremote|mergeoptions)", setting->key);
}

static bool was_moved(const struct config_change *change, const struct setting *setting)
{
	FOR_EACH(old, &change->before)
		if (is_branch_note(old) && text_equal(old->key, setting->key) &&
		    text_equal(old->value, setting->value))
			return true;
	return false;
}

static bool may_add(const struct config_change *change, const struct setting *setting)
{
	const struct listed_key *listed = find_listed(change, setting);

	if (!listed)
		return change->is_shared && is_branch_note(setting) && was_moved(change, setting);
	return value_matches(listed->value, setting->value) &&
	       (!listed->is_safe || listed->is_safe(change, setting));
}

static bool goes_with_section(const struct settings *after, const struct setting *setting)
{
	return setting->subsection && matches("@(branch|remote|submodule).*", setting->key) &&
	       !settings_have_section(after, setting);
}

static bool may_remove(const struct config_change *change, const struct setting *setting)
{
	const struct listed_key *listed = find_listed(change, setting);

	if (!listed)
		return is_branch_note(setting) || goes_with_section(&change->after, setting);
	return !(listed->flags & STAYS) ||
	       settings_get(&change->after, setting->key, setting->subsection);
}

/* Whether the order of this setting among the others can matter to what runs. */
static bool has_fixed_place(const struct config_change *change, const struct setting *setting,
			    const struct settings *other)
{
	const struct listed_key *listed = find_listed(change, setting);

	if (listed)
		return settings_have(other, setting) &&
		       (listed->is_safe || !value_matches(listed->value, setting->value));
	return !is_branch_note(setting) && !goes_with_section(other, setting);
}

/* The last of two values wins, and an include counts where it stands. */
static const struct setting *find_displaced(const struct config_change *change,
					    const struct settings *before,
					    const struct settings *after)
{
	for (size_t old = 0, new = 0;; old++, new ++) {
		while (old < before->count && !has_fixed_place(change, &before->items[old], after))
			old++;
		while (new < after->count && !has_fixed_place(change, &after->items[new], before))
			new ++;
		if (new == after->count)
			return old < before->count ? &before->items[old] : NULL;
		if (old == before->count || !setting_equal(&before->items[old], &after->items[new]))
			return &after->items[new];
	}
}

static struct verdict refuse_key(const struct setting *setting)
{
	AUTO_FREE char *name = setting_name(setting);

	return refusal(
		"the key %.200s, or this value of it, could run a command, load another file, "
		"or send the user's pushes or credentials elsewhere",
		name);
}

/* Text that git and the survey read differently could hide a hook's script from the next one. */
static struct verdict check_as_surveyed(const struct config_change *change,
					const struct proposal *proposal)
{
	AUTO_SETTINGS struct settings before = { 0 };
	AUTO_SETTINGS struct settings after = { 0 };

	settings_as_surveyed(&proposal->before.content, &before);
	settings_as_surveyed(&proposal->after.content, &after);
	FOR_EACH(old, &before)
		if (!settings_have(&after, old) && settings_have(&change->after, old))
			return refuse_key(old);
	const struct setting *displaced = find_displaced(change, &before, &after);
	return displaced ? refuse_key(displaced) : PASSED;
}

static struct verdict check_settings(const struct config_change *change,
				     const struct proposal *proposal)
{
	FOR_EACH(setting, &change->after)
		if (!settings_have(&change->before, setting) && !may_add(change, setting))
			return refuse_key(setting);
	FOR_EACH(setting, &change->before)
		if (!settings_have(&change->after, setting) && !may_remove(change, setting))
			return refuse_key(setting);
	const struct setting *wrong = find_displaced(change, &change->before, &change->after)
					      ?: remotes_find_usurper(change);
	return wrong ? refuse_key(wrong) : check_as_surveyed(change, proposal);
}

static void config_change_done(struct config_change *change)
{
	free(change->git_dir);
	settings_done(&change->before);
	settings_done(&change->after);
}

/* A folder named *.git can be made even in a protected one, so that name alone is not enough. */
static const char *place_in_git_folder(const struct session *session, const char *git_dir)
{
	FOR_EACH(store, &session->repositories.stores)
		if (path_beneath(git_dir, *store))
			return path_beneath(git_dir, *store);
	const char *found = strstr(git_dir, "/.git/");
	if (found)
		return found + strlen("/.git");
	return text_equal(basename(git_dir), ".git") ? "" : NULL;
}

bool is_new_module(const struct session *session, const char *git_dir)
{
	const char *place = place_in_git_folder(session, git_dir);

	return place && strstr(place, "/modules/") &&
	       !repository_by_common(&session->repositories, git_dir);
}

static bool may_edit(const struct config_change *change, const struct proposal *proposal)
{
	if (!S_ISREG(proposal->after.mode))
		return false;
	if (proposal->before.mode)
		return S_ISREG(proposal->before.mode);
	return change->is_shared ? change->is_new
				 : place_in_git_folder(change->session, change->git_dir) != NULL;
}

static void describe(struct session *session, const struct proposal *proposal,
		     struct config_change *ret)
{
	struct stat status = { 0 };

	fstat(proposal->folder, &status);
	ret->session = session;
	ret->git_dir = path_parent(proposal->path);
	ret->inode = status.st_ino;
	ret->repository = repository_by_common(&session->repositories, ret->git_dir);
	ret->record = &(ret->repository ?: session->repositories.all.items[0])->record;
	ret->is_shared = text_equal(basename(proposal->path), "config");
	ret->is_new = is_new_module(session, ret->git_dir);
}

struct verdict check_config(struct session *session, const struct proposal *proposal)
{
	AUTO(config_change_done) struct config_change change = { 0 };
	const struct buffer *text = &proposal->after.content;
	struct error error;

	if (entry_content_equal(&proposal->before, &proposal->after))
		return PASSED;
	describe(session, proposal, &change);
	if (!may_edit(&change, proposal))
		return refusal(
			"a repository's config can only be edited, and must be a plain file");
	if (strlen(buffer_text(text)) != text->length)
		return refusal("the new config is not text");
	if (settings_as_git_reads(&proposal->before.content, &change.before, &error) < 0 ||
	    settings_as_git_reads(text, &change.after, &error) < 0)
		return refusal("%s", error.text);
	if (change.before.count > LIMIT_CHECKED_SETTINGS ||
	    change.after.count > LIMIT_CHECKED_SETTINGS)
		return refusal("it has more than %d settings", LIMIT_CHECKED_SETTINGS);
	remotes_remember_users(&change);
	const struct verdict verdict = check_settings(&change, proposal);
	if (verdict.answer == ANSWER_DONE)
		remotes_remember_added(&change);
	return verdict;
}
