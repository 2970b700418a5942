#include "cgfence/broker/check_remotes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static bool is_url(const struct setting *setting)
{
	return setting->subsection && setting->value && text_equal(setting->key, "remote.url");
}

/* "KIND INODE URL NAME", with a digest for the URL, which may hold a password. NULL matches any. */
static char *fact_of(const struct config_change *change, const char *kind, const char *url,
		     const char *name)
{
	AUTO_FREE char *safe = name ? text_for_terminal(name) : NULL;
	char digest[GIT_ID_BYTES] = "*";

	if (url)
		git_object_id("url", url, strlen(url), true, digest);
	return xasprintf("%s %ju %s %s", kind, (uintmax_t)change->inode, digest, safe ?: "*");
}

static bool has_fact(const struct config_change *change, const char *kind, const char *url,
		     const char *name)
{
	AUTO_FREE char *fact = fact_of(change, kind, url, name);

	if (url && name)
		return record_position(change->record, fact) > 0;
	FOR_EACH(each, &change->record->facts)
		if (fnmatch(fact, *each, FNM_NOESCAPE) == 0)
			return true;
	return false;
}

static bool is_users_url(const struct config_change *change, const char *url)
{
	return url && has_fact(change, "remote", url, NULL);
}

static bool user_has_remotes(const struct config_change *change)
{
	return has_fact(change, "remote", NULL, NULL);
}

void remotes_remember_users(const struct config_change *change)
{
	AUTO_STRLIST struct strlist facts = { 0 };

	record_refresh(change->record);
	FOR_EACH(old, &change->before)
		if (is_url(old) && !has_fact(change, "added", old->value, old->subsection))
			strlist_adopt(&facts,
				      fact_of(change, "remote", old->value, old->subsection));
	record_add_all(change->record, &facts);
}

/* Any other scheme, or "NAME::", has git run a program of that name. */
static bool runs_nothing(const char *url)
{
	static const char *const schemes[] = { "https://", "http://", "ssh://", "git://",
					       "file://" };
	const char *rest = url;

	for (size_t i = 0; i < COUNT_OF(schemes); i++)
		rest = text_after(url, schemes[i]) ?: rest;
	for (const char *at = url; *at; at++)
		if (iscntrl((unsigned char)*at))
			return false;
	const char *colon = strchrnul(url, ':');
	return *rest && *rest != '-' && !strstr(rest, "@-") && strlen(url) <= LIMIT_PATH_BYTES &&
	       (rest != url || (!text_after(colon, "://") && !text_after(colon, "::")));
}

static size_t count_urls(const struct settings *settings, const char *key, const char *name)
{
	size_t count = 0;

	FOR_EACH(each, settings)
		count += text_equal(each->key, key) && text_equal(each->subsection, name);
	return count;
}

static bool has_ref(const struct config_change *change, const char *pattern)
{
	const char *name;
	json_t *value;

	json_object_foreach(change->repository->snapshot.refs, name, value)
		if (fnmatch(pattern, name, FNM_NOESCAPE) == 0)
			return true;
	return false;
}

/* Whether a push of the user's could go to a remote of this name without their typing it. */
static bool is_default_name(const struct config_change *change, const char *name)
{
	FOR_EACH(old, &change->before)
		if (fnmatch("@(branch.remote|branch.pushremote|remote.pushdefault)", old->key,
			    FNM_EXTMATCH) == 0 &&
		    text_equal(old->value, name) && !has_fact(change, "added", NULL, name))
			return true;
	return text_equal(name, "origin");
}

bool remote_url_is_safe(const struct config_change *change, const struct setting *setting)
{
	const char *name = setting->subsection, *url = setting->value;

	if (!*name || *name == '-' || *name == '.' || name[strspn(name, NAME_BYTES)] ||
	    count_urls(&change->after, setting->key, name) != 1 || change->record->is_unusable)
		return false;
	if (has_fact(change, "remote", NULL, name))
		return has_fact(change, "remote", url, name);
	return is_users_url(change, url) ||
	       (runs_nothing(url) && !(user_has_remotes(change) && is_default_name(change, name)));
}

/* Git takes the first from .gitmodules, as the user's own `submodule init` would. */
bool submodule_url_is_safe(const struct config_change *change, const struct setting *setting)
{
	return runs_nothing(setting->value) &&
	       !settings_get(&change->before, setting->key, setting->subsection);
}

/* A fetch must not move the user's branches, or pass for one from another remote. */
bool refspec_is_safe(const struct config_change *change, const struct setting *setting)
{
	AUTO_FREE char *own = xasprintf(":refs/remotes/%s/", setting->subsection);
	const char *colon = strchr(setting->value, ':');
	const bool was_renamed = !settings_have_section(&change->before, setting);

	if (!colon || colon != strrchr(setting->value, ':') || strstr(colon, ".."))
		return false;
	if (text_after(colon, own))
		return true;
	/* `remote rename` moves the section first, and corrects this afterwards. */
	FOR_EACH(old, &change->before)
		if (was_renamed && text_equal(old->key, setting->key) &&
		    text_equal(old->value, setting->value) &&
		    text_equal(settings_get(&change->before, "remote.url", old->subsection),
			       settings_get(&change->after, "remote.url", setting->subsection)))
			return true;
	return false;
}

static bool user_had_branch(const struct config_change *change, const char *branch)
{
	AUTO_FREE char *local = xasprintf("refs/heads/%s", branch);
	AUTO_FREE char *remote = xasprintf("refs/remotes/*/%s", branch);

	return !change->repository || has_ref(change, local) || has_ref(change, remote);
}

/* `branch -m` moves a section, and a later `remote rename` changes the name in it. */
static bool leads_where_it_did(const struct config_change *change, const struct setting *setting)
{
	const char *old = settings_get(&change->before, setting->key, setting->subsection);

	return old && !settings_get(&change->after, "remote.url", old) &&
	       has_fact(change, "added",
			settings_get(&change->after, "remote.url", setting->value) ?: "", old);
}

bool tracking_is_safe(const struct config_change *change, const struct setting *setting)
{
	const char *url = settings_get(&change->after, "remote.url", setting->value);

	if (text_equal(setting->value, ".") || is_users_url(change, url))
		return true;
	return url && (!user_has_remotes(change) || !user_had_branch(change, setting->subsection) ||
		       leads_where_it_did(change, setting));
}

/* Git pushes to a repository's only remote, whatever its name. */
const struct setting *remotes_find_usurper(const struct config_change *change)
{
	const struct setting *found = NULL;
	bool has_changed = false;

	FOR_EACH(setting, &change->before)
		has_changed |= is_url(setting) && !settings_have(&change->after, setting);
	FOR_EACH(setting, &change->after) {
		if (!is_url(setting))
			continue;
		if (is_users_url(change, setting->value))
			return NULL;
		has_changed |= !settings_have(&change->before, setting);
		found = setting;
	}
	return has_changed && user_has_remotes(change) ? found : NULL;
}

void remotes_remember_added(const struct config_change *change)
{
	AUTO_STRLIST struct strlist facts = { 0 };
	struct strlist *lines = &change->session->added_remotes;

	FOR_EACH(setting, &change->after) {
		if (!is_url(setting) || is_users_url(change, setting->value) ||
		    settings_have(&change->before, setting))
			continue;
		strlist_adopt(&facts,
			      fact_of(change, "added", setting->value, setting->subsection));
		if (change->repository && user_has_remotes(change))
			strlist_adopt(&facts, xasprintf("added-remote %s", setting->subsection));
		/* A new submodule's own origin is no news. */
		AUTO_FREE char *line =
			xasprintf("%s/config\n%s", change->git_dir, setting->subsection);
		if (!(change->is_new && text_equal(setting->subsection, "origin")) &&
		    !strlist_has(lines, line))
			strlist_add(lines, line);
	}
	record_add_all(change->record, &facts);
}
