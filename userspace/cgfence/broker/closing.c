#include "cgfence/broker/closing.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/broker/checkouts.h"
#include "cgfence/broker/held.h"
#include "cgfence/copy/tree.h"
#include "policy/gitconfig.h"

#define MOST_LINES 12

static void add_group(const char *heading, const struct strlist *items, struct strlist *lines)
{
	if (items->count)
		strlist_add(lines, heading);
	for (size_t i = 0; i < items->count && i < MOST_LINES; i++) {
		AUTO_FREE char *safe = text_for_terminal(items->items[i]);

		strlist_adopt(lines, xasprintf("  %s", safe));
	}
	if (items->count > MOST_LINES)
		strlist_adopt(lines, xasprintf("  and %zu more", items->count - MOST_LINES));
}

/* Such a checkout is listed among what the sandbox left. */
static bool is_in_new_checkout(const struct session *session, const char *path)
{
	AUTO_FREE char *top = xstrdup(path);

	for (char *slash; (slash = strrchr(top, '/'));) {
		*slash = '\0';
		if (checkout_is_new(session, top))
			return true;
	}
	return false;
}

static void find_strays(const struct session *session, struct strlist *paths)
{
	FOR_EACH(placed, &session->placed) {
		AUTO_FREE char *path = followed_path(placed);

		if (path && !is_in_new_checkout(session, path))
			strlist_add(paths, path);
	}
}

/* The hooks list only a .git that the sandbox made itself. */
static void find_brokered_checkouts(const struct session *session, struct strlist *paths)
{
	FOR_EACH(checkout, &session->new_checkouts) {
		AUTO_FREE char *top = followed_path(checkout);
		AUTO_FREE char *dot_git = top ? path_join(top, ".git") : NULL;

		if (top && checkout_is_new(session, top) && session_protects(session, dot_git) &&
		    !strlist_has(paths, top))
			strlist_add(paths, top);
	}
}

static void find_changed(const struct session *session, struct strlist *paths)
{
	FOR_EACH(original, &session->originals) {
		AUTO_ENTRY_STATE struct entry_state now = { 0 };
		AUTO_CLOSE int folder = entry_folder(original->path);
		char id[GIT_ID_BYTES];

		if (folder >= 0)
			entry_read(folder, basename(original->path), &now);
		state_id(&now, id);
		if (!text_equal(id, original->id) &&
		    (!*original->top || access(original->top, F_OK) == 0))
			strlist_adopt(paths, xasprintf("%s%s", original->path,
						       now.mode ? "" : " (removed)"));
	}
}

static void find_remotes(const struct session *session, struct strlist *texts)
{
	FOR_EACH(added, &session->added_remotes) {
		const char *name = strrchr(*added, '\n') + 1;
		AUTO_FREE char *path = xstrndup(*added, (size_t)(name - 1 - *added));
		AUTO_GIT_CONFIG struct git_config config = { 0 };

		git_config_read(path, &config);
		FOR_EACH(setting, &config.settings)
			if (text_equal(setting->key, "remote.url") &&
			    text_equal(setting->subsection, name))
				strlist_adopt(texts, xasprintf("%s: %.300s, in %s", name,
							       setting->value, path));
	}
}

static size_t count_held(const struct session *session)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	size_t count = 0;

	held_list(session->home, &ids);
	FOR_EACH(id, &ids) {
		json_auto_t *change = held_read(session->home, *id);

		count += text_equal(json_get_text(change, "sandbox"), session->sandbox_name);
	}
	return count;
}

void closing_lines(const struct session *session, struct strlist *lines)
{
	static const struct {
		void (*find)(const struct session *session, struct strlist *items);
		const char *heading;
	} groups[] = {
		{ find_changed, "git put other versions of yours in these protected files. Look at "
				"any script that only those name:" },
		{ find_brokered_checkouts, "git checked out these submodules or worktrees whole, "
					   "with their settings for agents and editors:" },
		{ find_strays,
		  "these settings came with a repository that is no longer around them. "
		  "Look before you use them:" },
		{ find_remotes, "git added these remotes, to which new branches may push:" },
	};

	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		AUTO_STRLIST struct strlist items = { 0 };

		groups[i].find(session, &items);
		add_group(groups[i].heading, &items, lines);
	}
	const size_t held = session->rules.table.count ? count_held(session) : 0;
	if (held)
		strlist_adopt(lines,
			      xasprintf("%zu of git's changes to protected files %s for you: "
					"cgfence approve",
					held, held == 1 ? "waits" : "wait"));
}
