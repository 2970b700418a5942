#include "cgfence/state/tmp_entries.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/mounts.h"
#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/run/scratch.h"
#include "cgfence/state/record.h"
#include "policy/resolve/history.h"

#define SHARED "/tmp"
#define HANDED_OVER "/.cgfence-kept"
#define MOST_NAMES 100000
#define MOST_DEPTH 64

struct fingerprint {
	uint64_t sum;
	size_t names;
	dev_t device;
};

/* No program can set a change time, so any write, link or move beneath alters the sum. */
static bool add_tree(struct fingerprint *print, int parent, const char *name, int depth)
{
	struct stat status;

	if (++print->names > MOST_NAMES || depth > MOST_DEPTH ||
	    fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || status.st_uid != getuid() ||
	    (depth && status.st_dev != print->device))
		return false;
	const uint64_t facts[] = { status.st_ino, (uint64_t)status.st_size,
				   (uint64_t)status.st_ctim.tv_sec,
				   (uint64_t)status.st_ctim.tv_nsec };
	print->sum += history_digest(facts, sizeof(facts));
	print->device = status.st_dev;
	if (!S_ISDIR(status.st_mode))
		return true;
	AUTO_DIR DIR *folder = folder_open(parent, name);
	for (const struct dirent *entry; folder && (entry = tree_next(folder));)
		if (!add_tree(print, dirfd(folder), entry->d_name, depth + 1))
			return false;
	return folder;
}

/* NULL if it is gone, too large or not all the user's. */
static char *fingerprint_of(const char *path)
{
	struct fingerprint print = { 0 };

	return add_tree(&print, AT_FDCWD, path, 0) ? xasprintf("%016" PRIx64, print.sum) : NULL;
}

static bool is_among(const json_t *inodes, const struct mount *mount, ino_t inode)
{
	AUTO_FREE char *wanted = xasprintf("%u:%ju", mount->device, (uintmax_t)inode);

	for (size_t i = 0; i < json_array_size(inodes); i++)
		if (text_equal(json_string_value(json_array_get(inodes, i)), wanted))
			return true;
	return false;
}

static int64_t birth_of(const char *path)
{
	struct statx status;

	return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) == 0 &&
			       (status.stx_mask & STATX_BTIME)
		       ? status.stx_btime.tv_sec
		       : 0;
}

void tmp_entries_remember(const struct policy *policy, const json_t *stop)
{
	const json_t *inodes = json_object_get(stop, "inodes");
	AUTO_STATE_RECORD struct state_record record = STATE_RECORD_INIT;
	AUTO_MOUNTS struct mounts mounts = { 0 };
	struct error unused;

	if (!json_array_size(inodes) || mounts_read(&mounts, AT_FDCWD, "/proc/self/mountinfo") < 0)
		return;
	const struct mount *mount = mounts_find(&mounts, SHARED);
	AUTO_DIR DIR *folder = mount ? folder_open(AT_FDCWD, SHARED) : NULL;
	for (const struct dirent *entry; folder && (entry = tree_next(folder));) {
		AUTO_FREE char *path = path_join(SHARED, entry->d_name);
		/* Subvolumes share numbers, so an older entry could have one of these. */
		AUTO_FREE char *print = is_among(inodes, mount, entry->d_ino) &&
							birth_of(path) >= birth_of(policy->tmp)
						? fingerprint_of(path)
						: NULL;
		AUTO_FREE char *key = text_for_terminal(entry->d_name);

		if (!print ||
		    (!record.json && state_record_open(policy->state, &record, &unused) < 0))
			continue;
		if (!json_is_object(json_object_get(record.json, "tmp")))
			json_object_set_new(record.json, "tmp", json_object());
		json_object_set_new(json_object_get(record.json, "tmp"), key, json_string(print));
	}
}

static void list_untouched(const json_t *record, struct strlist *ret)
{
	const char *key;
	json_t *noted;

	json_object_foreach(json_object_get(record, "tmp"), key, noted) {
		AUTO_FREE char *name = text_unescape(key);
		AUTO_FREE char *path = name && !strchr(name, '/') ? path_join(SHARED, name) : NULL;
		AUTO_FREE char *print = path ? fingerprint_of(path) : NULL;

		if (print && text_equal(print, json_string_value(noted)))
			strlist_adopt(ret, TAKE(path));
	}
}

void tmp_entries_hand_over(const struct policy *policy)
{
	AUTO_STATE_RECORD struct state_record record = STATE_RECORD_INIT;
	AUTO_FREE char *folder = xasprintf("%s" HANDED_OVER, policy->tmp);
	AUTO_STRLIST struct strlist paths = { 0 };
	struct error unused;

	if (state_record_open(policy->state, &record, &unused) < 0)
		return;
	list_untouched(record.json, &paths);
	json_object_del(record.json, "tmp");
	FOR_EACH(path, &paths) {
		AUTO_FREE char *aside = path_join(folder, basename(*path));

		mkdir(folder, 0700);
		rename(*path, aside);
	}
}

/* A folder cannot be moved between places with other rules, but a file can. */
static void move_entries(DIR *from, int to)
{
	for (const struct dirent *entry; from && (entry = tree_next(from));) {
		const char *name = entry->d_name;
		struct stat status;

		if (entry->d_type != DT_DIR) {
			renameat2(dirfd(from), name, to, name, RENAME_NOREPLACE);
			continue;
		}
		if (fstatat(dirfd(from), name, &status, 0) < 0 ||
		    fchmodat(dirfd(from), name, 0700, 0) < 0 || mkdirat(to, name, 0700) < 0)
			continue;
		AUTO_DIR DIR *inner = folder_open(dirfd(from), name);
		AUTO_CLOSE int made = openat(to, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		move_entries(inner, made);
		fchmod(made, status.st_mode & 07777);
		futimens(made, (struct timespec[]){ status.st_atim, status.st_mtim });
		unlinkat(dirfd(from), name, AT_REMOVEDIR);
	}
}

void tmp_entries_take_over(const char *tmp)
{
	AUTO_FREE char *path = xasprintf("%s" HANDED_OVER, tmp);
	AUTO_DIR DIR *from = folder_open(AT_FDCWD, path);
	AUTO_CLOSE int to = from ? open(SHARED, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	if (to < 0)
		return;
	move_entries(from, to);
	rmdir(path);
}

uint64_t tmp_entries_remove(const json_t *record)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	uint64_t bytes = 0;

	list_untouched(record, &paths);
	FOR_EACH(path, &paths) {
		bytes += tree_size(AT_FDCWD, *path);
		if (unlink(*path) < 0)
			scratch_remove(*path);
	}
	return bytes;
}
