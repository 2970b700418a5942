#include "cgfence/copy/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cgfence/limits.h"

static mode_t rights_to_read(mode_t mode)
{
	return S_ISDIR(mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
}

struct node node_from_status(const struct stat *status)
{
	return (struct node){
		.mode = (status->st_mode & (S_IFMT | ACCESSPERMS)) |
			rights_to_read(status->st_mode),
		.size = S_ISREG(status->st_mode) ? (uint64_t)status->st_size : 0,
		.stamp = { status->st_ino,
			   status->st_ctim.tv_sec * 1000000000 + status->st_ctim.tv_nsec },
	};
}

int node_read(int dir, const char *name, struct node *ret)
{
	char link[PATH_MAX];
	struct stat status;

	node_done(ret);
	if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -errno;
	const ssize_t length =
		S_ISLNK(status.st_mode) ? readlinkat(dir, name, link, sizeof(link)) : 0;
	if (length < 0)
		return errno == ENOENT || errno == EINVAL ? 0 : -errno;
	*ret = node_from_status(&status);
	ret->link = S_ISLNK(status.st_mode) ? xstrndup(link, (size_t)length) : NULL;
	return 0;
}

void node_done(struct node *node)
{
	free(node->link);
	*node = (struct node){ 0 };
}

bool stamp_equal(struct stamp a, struct stamp b)
{
	return a.inode == b.inode && a.changed == b.changed;
}

bool name_is_git(const char *name)
{
	return strcasecmp(name, ".git") == 0;
}

static int open_resolving(int root, const char *path, int flags, uint64_t resolve)
{
	const struct open_how how = { .flags = (uint64_t)(flags | O_CLOEXEC), .resolve = resolve };
	const long fd = syscall(SYS_openat2, root, *path ? path : ".", &how, sizeof(how));

	return fd < 0 ? -errno : (int)fd;
}

int tree_open(int root, const char *path, int flags)
{
	return open_resolving(root, path, flags, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

int tree_open_file(int root, const char *path, struct stat *ret_status)
{
	AUTO_CLOSE int fd = tree_open(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return fd;
	if (fstat(fd, ret_status) < 0)
		return always_negative(-errno);
	return S_ISREG(ret_status->st_mode) ? TAKE_FD(fd) : -ENXIO;
}

int tree_open_parent(int root, const char *path, const char **ret_name)
{
	AUTO_FREE char *parent = path_parent(path);

	*ret_name = basename(path);
	return tree_open(root, parent, O_PATH | O_DIRECTORY);
}

int tree_open_root(const char *path)
{
	return open_resolving(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
}

bool tree_is_missing(int result)
{
	return result == -ENOENT || result == -ENOTDIR || result == -ELOOP || result == -ENXIO;
}

bool tree_escapes(int root, const char *path)
{
	AUTO_CLOSE int fd = open_resolving(root, path, O_PATH, RESOLVE_BENEATH);

	return fd == -EXDEV;
}

int tree_read_file(int root, const char *path, size_t limit, struct buffer *into)
{
	struct stat status;
	AUTO_CLOSE int fd = tree_open_file(root, path, &status);

	return fd < 0 ? fd : fd_read_all(fd, limit, into);
}

DIR *tree_list(int root, const char *path)
{
	AUTO_CLOSE int fd = tree_open(root, path, O_RDONLY | O_DIRECTORY);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (fd < 0)
		errno = -fd;
	if (folder)
		fd = -1;
	return folder;
}

struct dirent *tree_next(DIR *folder)
{
	for (;;) {
		struct stat status;

		errno = 0;
		struct dirent *entry = readdir(folder);
		if (!entry)
			return NULL;
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		if (entry->d_type == DT_UNKNOWN &&
		    fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
			entry->d_type = IFTODT(status.st_mode);
		return entry;
	}
}

bool tree_unlock(int dir, const char *name)
{
	struct stat status;

	return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (rights_to_read(status.st_mode) & ~status.st_mode) &&
	       fchmodat(dir, name, (status.st_mode & ALLPERMS) | rights_to_read(status.st_mode),
			AT_SYMLINK_NOFOLLOW) == 0;
}

static uint64_t size_beneath(int dir, const char *name, int depth)
{
	AUTO_DIR DIR *folder = depth <= LIMIT_COPY_DEPTH ? tree_list(dir, name) : NULL;
	uint64_t bytes = 0;

	for (const struct dirent *entry; folder && (entry = tree_next(folder));) {
		struct stat status;

		if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		bytes += (uint64_t)status.st_blocks * S_BLKSIZE;
		if (S_ISDIR(status.st_mode))
			bytes += size_beneath(dirfd(folder), entry->d_name, depth + 1);
	}
	return bytes;
}

uint64_t tree_size(int dir, const char *name)
{
	return size_beneath(dir, name, 0);
}

char *path_join(const char *folder, const char *name)
{
	return xasprintf("%s%s%s", folder, *folder && *name ? "/" : "", name);
}

char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	return xstrndup(path, slash ? (size_t)(slash - path) : 0);
}
