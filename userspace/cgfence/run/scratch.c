#include "cgfence/run/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* Deeper folders are moved to the top first, so that depth costs neither stack nor descriptors. */
#define DEEPEST 32
/* A process that is still dying can add an entry behind a pass. */
#define IDLE_PASSES 3

struct sweep {
	int top;
	dev_t device;
	unsigned long moved;
};

int scratch_make(const char *parent, char **ret, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s" SCRATCH_NAME, parent);

	if (!mkdtemp(path))
		return fail_errno(error, "cannot make the sandbox's temporary folder in %s",
				  parent);
	*ret = TAKE(path);
	return 0;
}

static DIR *open_folder(int parent, const char *name)
{
	if (fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT)
		return NULL;
	AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (folder)
		fd = -1;
	return folder;
}

static void move_to_top(struct sweep *sweep, int parent, const char *name)
{
	for (unsigned long number = sweep->moved;; number++) {
		char spare[32];

		snprintf(spare, sizeof(spare), "deep-%lu", number);
		if (renameat2(parent, name, sweep->top, spare, RENAME_NOREPLACE) == 0)
			sweep->moved = number + 1;
		else if (errno == EEXIST)
			continue;
		return;
	}
}

static void empty_folder(struct sweep *sweep, DIR *folder, int depth)
{
	const int fd = dirfd(folder);

	for (const struct dirent *entry; (entry = readdir(folder));) {
		const char *name = entry->d_name;
		struct stat status;

		if (text_equal(name, ".") || text_equal(name, "..") || unlinkat(fd, name, 0) == 0 ||
		    fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISDIR(status.st_mode) || status.st_dev != sweep->device)
			continue;
		AUTO_DIR DIR *inner = open_folder(fd, name);
		if (inner && depth == DEEPEST) {
			move_to_top(sweep, fd, name);
			continue;
		}
		if (inner)
			empty_folder(sweep, inner, depth + 1);
		unlinkat(fd, name, AT_REMOVEDIR);
	}
}

int scratch_remove(const char *path)
{
	struct sweep sweep = { 0 };

	for (int idle = 0; rmdir(path) < 0 && errno != ENOENT;) {
		const unsigned long moved_before = sweep.moved;
		struct stat status;

		if (errno != ENOTEMPTY || idle == IDLE_PASSES)
			return -errno;
		AUTO_DIR DIR *top = open_folder(AT_FDCWD, path);
		if (!top || fstat(dirfd(top), &status) < 0)
			return -errno;
		sweep.top = dirfd(top);
		sweep.device = status.st_dev;
		empty_folder(&sweep, top, 0);
		idle += sweep.moved == moved_before;
	}
	return 0;
}
