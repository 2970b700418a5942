#include "keeper/store.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/file.h"
#include "base/json_object_file.h"

#define PATIENCE_MS 20000
#define PAUSE_MS 50
/* A living holder touches its folder more often than this. */
#define STALE_SECONDS 60

static bool try_folder(const char *path)
{
	struct stat status;

	if (stat(path, &status) == 0 && time(NULL) - status.st_mtime > STALE_SECONDS)
		rmdir(path);
	return mkdir(path, 0700) == 0;
}

static bool try_file(const char *path, int *fd)
{
	if (*fd < 0)
		*fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	return *fd >= 0 && flock(*fd, LOCK_EX | LOCK_NB) == 0;
}

int lock_take(const struct store *store, const char *name, struct lock *ret, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/%s", store->folder, name);
	const bool is_folder = store->kind->locks_are_folders;
	const int64_t deadline = deadline_in(PATIENCE_MS);

	while (!(is_folder ? try_folder(path) : try_file(path, &ret->fd))) {
		if (errno != EEXIST && errno != EWOULDBLOCK)
			return fail_errno(error, "cannot lock %s", path);
		if (!deadline_left(deadline))
			return fail(error, -EBUSY, "another session holds %s", path);
		poll(NULL, 0, PAUSE_MS);
	}
	ret->folder = is_folder ? TAKE(path) : NULL;
	return 0;
}

void lock_touch(const struct lock *lock)
{
	if (lock->folder)
		utimensat(AT_FDCWD, lock->folder, NULL, AT_SYMLINK_NOFOLLOW);
}

void lock_release(struct lock *lock)
{
	if (lock->folder)
		rmdir(lock->folder);
	free(TAKE(lock->folder));
	close_fd(&lock->fd);
}

json_t *store_read(const struct store *store, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/%s", store->folder, store->kind->file);
	json_t *stored = json_object_read(path, error);

	if (!stored)
		error_set(error, "cannot read %s: %s", path, error->text);
	return stored;
}

static void merge(json_t *stored, json_t *changes)
{
	const char *key;
	json_t *change;

	json_object_foreach(changes, key, change)
		if (json_object_update(json_object_get(stored, key), change) < 0)
			json_object_set(stored, key, change);
}

int store_update(const struct store *store, json_t *changes, struct error *error)
{
	AUTO_LOCK struct lock lock = LOCK_INIT;
	AUTO_FREE char *named = xasprintf("%s/%s", store->folder, store->kind->file);
	int result = lock_take(store, store->kind->write_lock, &lock, error);
	json_auto_t *stored = result < 0 ? NULL : store_read(store, error);

	if (!stored)
		return result ?: -EIO;
	merge(stored, changes);
	AUTO_FREE char *path = realpath(named, NULL);
	AUTO_FREE char *text = json_dumps(stored, JSON_INDENT(2));

	result = !path || !text ? -errno : file_replace_synced(path, text, 0600);
	return result < 0 ? fail(error, result, "cannot save %s: %s", named, strerror(-result)) : 0;
}
