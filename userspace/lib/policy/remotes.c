#include "policy/remotes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/git_id.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/gitconfig.h"
#include "policy/survey/paths.h"
#include "process/program.h"

#define PATIENCE_MS 5000

struct remote_reader {
	struct git_config config;
	struct buffer facts;
	bool lacks_facts;
};

char *record_folder(const char *home, const char *place)
{
	return xasprintf("%s" RECORDS_DIR "/%016" PRIx64, home,
			 history_digest(place, strlen(place)));
}

static void read_users_rewrites(const char *home, const struct strlist *variables,
				struct buffer *ret)
{
	AUTO_FREE char *git = system_program("git");
	AUTO_STRLIST struct strlist environment = { 0 };
	const char *const arguments[] = { git, "config", "-z", "--get-regexp", "^url\\.", NULL };

	strlist_adopt(&environment, xasprintf("HOME=%s", home));
	strlist_add_all(&environment, variables);
	ARRAY_PUSH(&environment, NULL);
	if (git)
		program_run(&(struct program_call){ arguments, environment.items, NULL, ret, NULL,
						    PATIENCE_MS });
}

/* In the form that the repository's own have. */
static void add_users_rewrites(const struct buffer *listing, struct git_config *config)
{
	const char *end = buffer_text(listing) + listing->length;

	for (const char *item = buffer_text(listing); item < end; item += strlen(item) + 1) {
		const char *base = text_after(item, "url."), *value = strchr(item, '\n');
		const char *key = base && value ? memrchr(base, '.', (size_t)(value - base)) : NULL;

		if (key)
			ARRAY_PUSH(
				&config->settings,
				(struct git_setting){ xasprintf("url%.*s", (int)(value - key), key),
						      xstrndup(base, (size_t)(key - base)),
						      xstrdup(value + 1) });
	}
}

/* By the longest prefix, as git does. NULL if none fits. */
static char *rewritten(const struct git_config *config, const char *key, const char *url)
{
	const struct git_setting *best = NULL;

	FOR_EACH(setting, &config->settings)
		if (setting->subsection && text_equal(setting->key, key) &&
		    text_after(url, setting->value) &&
		    (!best || strlen(setting->value) > strlen(best->value)))
			best = setting;
	return best ? xasprintf("%s%s", best->subsection, url + strlen(best->value)) : NULL;
}

/* The broker's fact is "added INODE DIGEST NAME". */
static bool was_added(const struct remote_reader *reader, const char *url)
{
	char digest[GIT_ID_BYTES];

	git_object_id("url", url, strlen(url), true, digest);
	for (const char *line = buffer_text(&reader->facts); (line = strstr(line, "\nadded "));) {
		line += strlen("\nadded ");
		line += strspn(line, "0123456789");
		if (*line == ' ' && text_after(line + 1, digest))
			return true;
	}
	return reader->lacks_facts;
}

static void add_remote(const struct remote_reader *reader, const struct git_setting *setting,
		       char *url, struct remotes *ret)
{
	if (url)
		ARRAY_PUSH(ret, (struct remote){ xstrdup(setting->subsection), url,
						 was_added(reader, setting->value) });
}

void remotes_read(const char *common, const char *home, const struct strlist *variables,
		  struct remotes *ret)
{
	AUTO_FREE char *config = place_join(common, "config");
	AUTO_FREE char *record = record_folder(home, common);
	AUTO_FREE char *facts = place_join(record, "facts");
	AUTO_BUFFER struct buffer listing = { 0 };
	struct remote_reader reader = { 0 };
	const int result = file_read(AT_FDCWD, facts, LIMIT_RECORD_BYTES, &reader.facts);

	/* Only a sandbox is refused the record, and its own rules then bound its child. */
	reader.lacks_facts = result < 0 && result != -ENOENT && result != -EACCES;
	git_config_read(config, &reader.config);
	if (git_config_get(&reader.config, "remote.url"))
		read_users_rewrites(home, variables, &listing);
	add_users_rewrites(&listing, &reader.config);
	FOR_EACH(setting, &reader.config.settings) {
		const bool fetches = text_equal(setting->key, "remote.url");
		const char *url = setting->value;

		if (!setting->subsection || ret->count >= LIMIT_REMOTES ||
		    !(fetches || text_equal(setting->key, "remote.pushurl")))
			continue;
		add_remote(&reader, setting,
			   rewritten(&reader.config, "url.insteadof", url) ?: xstrdup(url), ret);
		if (fetches)
			add_remote(&reader, setting,
				   rewritten(&reader.config, "url.pushinsteadof", url), ret);
	}
	git_config_done(&reader.config);
	buffer_done(&reader.facts);
}

void remotes_done(struct remotes *remotes)
{
	FOR_EACH(remote, remotes) {
		free(remote->name);
		free(remote->url);
	}
	free(remotes->items);
}

bool repository_may_be_planted(const char *common, const char *home)
{
	AUTO_HISTORY struct history history = { 0 };
	const bool is_bare = !text_equal(basename(common), ".git");
	AUTO_FREE char *top = is_bare ? xstrdup(common) : place_parent(common);
	AUTO_FREE char *around = place_parent(top);
	/* The broker has this record if a sandbox started there before there was a repository. */
	AUTO_FREE char *earlier = record_folder(home, top);
	struct error damaged;

	return history_load(home, &history, &damaged) < 0 || !history.is_complete ||
	       history_covers(&history, around) || (!is_bare && access(earlier, F_OK) == 0) ||
	       (path_is_shared(top) && !path_beneath(top, home));
}
