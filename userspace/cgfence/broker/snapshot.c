#include "cgfence/broker/snapshot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text.h"
#include "cgfence/copy/refs.h"
#include "cgfence/copy/tree.h"
#include "cgfence/limits.h"

#define FILE_PREFIX "refs-"
#define SHORTEST_ID 40

/* Each of these becomes refs/stash when the user pops those above it. */
static void add_stashes(int common, json_t *refs)
{
	AUTO_BUFFER struct buffer log = { 0 };

	tree_read_file(common, "logs/refs/stash", LIMIT_RECORD_BYTES, &log);
	char *rest = log.data;
	for (char *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, " ");
		const char *id = strsep(&line, " ");

		if (!id || strlen(id) < SHORTEST_ID || id[strspn(id, "0123456789abcdef")])
			continue;
		AUTO_FREE char *name = xasprintf("refs/stashes/%s", id);
		json_object_set_new(refs, name, json_string(id));
	}
}

static int read_refs(const char *git_dir, const char *common, json_t *into)
{
	AUTO_CLOSE int own = tree_open_root(git_dir);
	AUTO_CLOSE int shared = tree_open_root(common);

	if (own < 0 || shared < 0)
		return own < 0 ? own : shared;
	add_stashes(shared, into);
	return refs_read(own, shared, into);
}

bool ref_counts(const struct record *record, const char *name)
{
	const char *remote = text_after(name, "refs/remotes/");

	if (remote)
		return !record_has(record, "added-remote %.*s", (int)strcspn(remote, "/"), remote);
	/* `apply` parks a copy's commits to restricted paths under these names. */
	return !text_after(name, "refs/heads/cgfence-") && !text_after(name, "refs/tags/cgfence-");
}

static bool is_id(const json_t *value)
{
	return !text_after(json_string_value(value), "refs/");
}

static void find_new_ids(json_t *before, json_t *now, struct strlist *facts)
{
	json_auto_t *old_ids = json_object();
	const char *name;
	json_t *value;

	json_object_foreach(before, name, value)
		json_object_set_new(old_ids, json_string_value(value), json_true());
	json_object_foreach(now, name, value)
		if (is_id(value) && !json_object_get(old_ids, json_string_value(value)))
			strlist_adopt(facts, xasprintf("foreign %s", json_string_value(value)));
}

static int record_changes(struct record *record, json_t *before, json_t *now)
{
	AUTO_STRLIST struct strlist facts = { 0 };
	const char *name;
	json_t *value;

	if (json_equal(before, now))
		return 0;
	record_refresh(record);
	/* No walk passes a foreign commit, so the user's own behind it need facts of their own. */
	json_object_foreach(before, name, value)
		if (is_id(value) && !json_equal(value, json_object_get(now, name)) &&
		    ref_counts(record, name))
			strlist_adopt(&facts, xasprintf("own %s", json_string_value(value)));
	if (refs_head(before) && ref_counts(record, refs_branch(before) ?: "HEAD"))
		strlist_adopt(&facts, xasprintf("own %s", refs_head(before)));
	find_new_ids(before, now, &facts);
	return record_add_all(record, &facts);
}

/* Adds PATH: REFS for each other sandbox that is running, or whose end was not seen. */
static void load_others(const char *record, json_t *others)
{
	AUTO_DIR DIR *folder = folder_open(AT_FDCWD, record);

	for (const struct dirent *entry; folder && (entry = tree_next(folder));) {
		AUTO_FREE char *path = path_join(record, entry->d_name);
		json_auto_t *refs = json_object();

		if (text_after(entry->d_name, FILE_PREFIX) && !strchr(entry->d_name, '.') &&
		    !json_object_get(others, path) && refs_load(path, refs) == 0)
			json_object_set_nocheck(others, path, refs);
	}
}

static void remove_if_abandoned(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
		unlink(path);
}

/* It gets its name only once it is locked, or another start would take it for abandoned. */
static void save(const struct record *record, struct snapshot *snapshot)
{
	AUTO_FREE char *path =
		xasprintf("%s/" FILE_PREFIX "%016" PRIx64, record->folder, random_number());
	AUTO_FREE char *draft = xasprintf("%s.new", path);

	if (refs_save(snapshot->refs, draft) < 0)
		return;
	snapshot->lock = open(draft, O_RDONLY | O_CLOEXEC);
	if (flock(snapshot->lock, LOCK_EX) == 0 && rename(draft, path) == 0)
		snapshot->file = TAKE(path);
}

void snapshot_take(const char *git_dir, const char *common, struct record *record,
		   const char *earlier, struct snapshot *ret)
{
	json_auto_t *others = json_object();
	const char *path;
	json_t *theirs;

	*ret = (struct snapshot){ .refs = json_object(), .lock = -1 };
	/* Before and after, for one that ends or starts while the refs are being read. */
	load_others(record->folder, others);
	const bool is_whole = read_refs(git_dir, common, ret->refs) == 0;
	load_others(record->folder, others);
	load_others(earlier, others);
	json_object_foreach(others, path, theirs)
		if (record_changes(record, theirs, ret->refs) == 0 && is_whole)
			remove_if_abandoned(path);
	save(record, ret);
}

void snapshot_take_empty(const struct record *record, struct snapshot *ret)
{
	json_auto_t *others = json_object();
	const char *path;
	json_t *unused;

	*ret = (struct snapshot){ .refs = json_object(), .lock = -1 };
	save(record, ret);
	load_others(record->folder, others);
	json_object_foreach(others, path, unused)
		remove_if_abandoned(path);
}

void snapshot_close_empty(const char *workspace, const struct snapshot *snapshot)
{
	AUTO_FREE char *dot_git = path_join(workspace, ".git");
	struct stat status;

	if (snapshot->file && lstat(dot_git, &status) < 0)
		unlink(snapshot->file);
}

void snapshot_close(const char *git_dir, const char *common, struct record *record,
		    struct snapshot *snapshot)
{
	json_auto_t *now = json_object();
	const bool is_whole = read_refs(git_dir, common, now) == 0;

	if (record_changes(record, snapshot->refs, now) == 0 && is_whole && snapshot->file)
		unlink(snapshot->file);
}

void snapshot_done(struct snapshot *snapshot)
{
	json_decref(snapshot->refs);
	free(snapshot->file);
	close_fd(&snapshot->lock);
}
