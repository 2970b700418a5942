#include "cgfence/broker/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "cgfence/copy/tree.h"
#include "cgfence/limits.h"
#include "cgfence/table.h"

#define BACKDATE_SECONDS 1

int entry_folder(const char *path)
{
	AUTO_FREE char *parent = path_parent(path);

	return tree_open_root(*parent ? parent : "/");
}

static int read_content(int folder, const char *name, struct stat *status, struct buffer *into)
{
	char target[PATH_MAX];

	if (S_ISREG(status->st_mode)) {
		AUTO_CLOSE int fd = tree_open_file(folder, name, status);

		return fd < 0 ? fd : fd_read_all(fd, LIMIT_CHECKED_BYTES, into);
	}
	const ssize_t length =
		S_ISLNK(status->st_mode) ? readlinkat(folder, name, target, sizeof(target)) : 0;
	if (length < 0)
		return -errno;
	buffer_add(into, target, (size_t)length);
	return 0;
}

int entry_read(int folder, const char *name, struct entry_state *ret)
{
	struct stat status;

	entry_state_done(ret);
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -errno;
	const int result = read_content(folder, name, &status, &ret->content);
	ret->mode = status.st_mode;
	ret->device = status.st_dev;
	ret->inode = status.st_ino;
	return result;
}

static int fill_file(int fd, const struct entry_state *state)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
					  { .tv_sec = time(NULL) - BACKDATE_SECONDS } };

	RETURN_ON_ERROR(fd_write_all(fd, state->content.data, state->content.length));
	return fchmod(fd, state->mode & ACCESSPERMS) < 0 ||
			       (state->is_backdated && futimens(fd, times) < 0)
		       ? -errno
		       : 0;
}

/* NFS has no unnamed files. But the hooks take such a name for any, and so refuse it here. */
static int make_file_on_nfs(int folder, const char *name, const struct entry_state *state)
{
	AUTO_FREE char *draft =
		xasprintf(NFS_REMOVED_PREFIX "-cgfence-%llx", (unsigned long long)random_number());
	const int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	int result = fill_file(fd, state);
	if ((close(fd) < 0 || (result == 0 && linkat(folder, draft, folder, name, 0) < 0)))
		result = -errno;
	unlinkat(folder, draft, 0);
	return result;
}

static int make_file(int folder, const char *name, const struct entry_state *state)
{
	struct statfs filesystem;

	if (fstatfs(folder, &filesystem) == 0 && filesystem.f_type == NFS_SUPER_MAGIC)
		return make_file_on_nfs(folder, name, state);
	AUTO_CLOSE int fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	AUTO_FREE char *unnamed = xasprintf("/proc/self/fd/%d", fd);
	RETURN_ON_ERROR(fill_file(fd, state));
	return linkat(AT_FDCWD, unnamed, folder, name, AT_SYMLINK_FOLLOW) < 0 ? -errno : 0;
}

int entry_make(int folder, const char *name, const struct entry_state *state)
{
	if (S_ISREG(state->mode))
		return make_file(folder, name, state);
	if (S_ISLNK(state->mode))
		return symlinkat(buffer_text(&state->content), folder, name) < 0 ? -errno : 0;
	if (S_ISDIR(state->mode))
		return mkdirat(folder, name, state->mode & ACCESSPERMS) < 0 ? -errno : 0;
	return state->mode ? -EINVAL : 0;
}

int entry_remove(int folder, const char *name, mode_t mode)
{
	return mode && unlinkat(folder, name, S_ISDIR(mode) ? AT_REMOVEDIR : 0) < 0 ? -errno : 0;
}

mode_t entry_git_mode(mode_t mode)
{
	if (!S_ISREG(mode))
		return mode & S_IFMT;
	return S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
}

bool entry_content_equal(const struct entry_state *a, const struct entry_state *b)
{
	return entry_git_mode(a->mode) == entry_git_mode(b->mode) &&
	       a->content.length == b->content.length &&
	       memcmp(buffer_text(&a->content), buffer_text(&b->content), a->content.length) == 0;
}

bool folder_is_empty(int folder)
{
	AUTO_DIR DIR *listing = tree_list(folder, "");

	return listing && !tree_next(listing);
}

void entry_state_done(struct entry_state *state)
{
	buffer_done(&state->content);
	*state = (struct entry_state){ 0 };
}
