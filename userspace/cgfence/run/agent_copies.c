#include "cgfence/run/agent_copies.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json_object_file.h"
#include "cgfence/copy/tree.h"
#include "cgfence/run/json_merge.h"
#include "cgfence/view/output.h"

/* Beside a copy: {"version": 1, "content": the user's file as it last was}. */
#define BEFORE_ENDING ".cgfence-before"
#define BEFORE_VERSION 1

static int write_object(const char *path, const json_t *value)
{
	AUTO_FREE char *folder = path_parent(path);
	AUTO_FREE char *text = json_dumps(value, JSON_INDENT(2));

	return !text ? -ENOMEM : folder_make(folder, 0700) ?: file_replace(path, text, 0600);
}

static void copy_json(const struct agent_copy *copy, struct strlist *notes)
{
	AUTO_FREE char *before_path = xasprintf("%s" BEFORE_ENDING, copy->to);
	struct json_merge merge = { .pinned = copy->pinned };
	struct error error, unused;
	json_auto_t *now = json_incref(copy->content) ?: json_object_read(copy->from, &error);
	json_auto_t *record = json_object_read(before_path, &unused);
	json_auto_t *old = json_object_read(copy->to, &unused);
	json_auto_t *merged = old ? json_deep_copy(old) : json_object();
	json_t *before = json_get_integer(record, "version") == BEFORE_VERSION
				 ? json_object_get(record, "content")
				 : NULL;

	if (!now)
		strlist_adopt(notes, xasprintf("the agent starts without what is in %s: %s",
					       copy->from, error.text));
	json_merge(&merge, now ? before : NULL, now, merged);
	int result = json_equal(merged, old) ? 0 : write_object(copy->to, merged);
	if (result == 0 && now && !json_equal(now, before)) {
		json_auto_t *next = json_pack("{sisO}", "version", BEFORE_VERSION, "content", now);

		result = write_object(before_path, next);
	}
	if (result < 0)
		strlist_adopt(notes, xasprintf("cannot bring %s up to date: %s", copy->to,
					       strerror(-result)));
	FOR_EACH(key, &merge.undone)
		strlist_adopt(notes, xasprintf("a sandbox's change to `%s` in %s is dropped, since "
					       "it could run commands. Make it outside",
					       *key, basename(copy->from)));
	strlist_done(&merge.undone);
}

/* Under another name first, so that an interrupted copy does not pass for a whole one. */
static bool copy_entry(char *from, const char *to)
{
	AUTO_FREE char *draft = xasprintf("%s.cgfence-%d", to, getpid());
	char *const words[] = { "cp", "-RPpT", "--reflink=auto", "--", from, draft, NULL };
	pid_t pid;
	int status = 0;

	if (posix_spawnp(&pid, words[0], NULL, NULL, words, environ) != 0 ||
	    waitpid(pid, &status, 0) < 0)
		return false;
	/* What the policy withholds will be missing from every later try too. */
	if (rename(draft, to) < 0)
		folder_remove(draft);
	return status == 0;
}

static void copy_new_entries(const struct agent_copy *copy, struct strlist *notes)
{
	AUTO_DIR DIR *folder = opendir(copy->from);

	for (const struct dirent *entry; folder && (entry = tree_next(folder));) {
		AUTO_FREE char *from = path_join(copy->from, entry->d_name);
		AUTO_FREE char *to = path_join(copy->to, entry->d_name);
		struct stat status;

		if (lstat(to, &status) < 0 &&
		    (folder_make(copy->to, 0700) < 0 || !copy_entry(from, to)))
			strlist_adopt(notes,
				      xasprintf("the agent's copy of %s is not whole", from));
	}
}

void agent_copies_make(const struct agent_copies *copies)
{
	AUTO_STRLIST struct strlist notes = { 0 };

	FOR_EACH(copy, copies)
		(copy->kind == COPY_JSON ? copy_json : copy_new_entries)(copy, &notes);
	if (!copies->is_quiet)
		remark_notes(&notes);
}

void agent_copies_done(struct agent_copies *copies)
{
	FOR_EACH(copy, copies) {
		free(copy->from);
		free(copy->to);
		json_decref(copy->content);
	}
	free(copies->items);
}
