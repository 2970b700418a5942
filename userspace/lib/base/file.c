#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int fd_read_all(int fd, size_t limit, struct buffer *into)
{
	char chunk[16384];

	for (size_t total = 0;;) {
		const ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));

		if (got < 0)
			return -errno;
		total += (size_t)got;
		if (total > limit)
			return -EFBIG;
		buffer_add(into, chunk, (size_t)got);
		if (got == 0)
			return 0;
	}
}

int file_read(int dir, const char *path, size_t limit, struct buffer *into)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0)
		return -errno;
	return fd_read_all(fd, limit, into);
}

int fd_write_all(int fd, const void *bytes, size_t length)
{
	for (size_t at = 0; at < length;) {
		const ssize_t put =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + at, length - at));

		if (put < 0)
			return -errno;
		at += (size_t)put;
	}
	return 0;
}

int file_write(int dir, const char *path, const char *text)
{
	AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);

	return fd < 0 ? -errno : fd_write_all(fd, text, strlen(text));
}

int memory_file(const char *text)
{
	AUTO_CLOSE int fd = memfd_create("cgfence", MFD_CLOEXEC);

	if (fd < 0 || fd_write_all(fd, text, strlen(text)) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return -errno;
	return TAKE_FD(fd);
}

static int replace(const char *path, const char *text, mode_t mode, bool syncs)
{
	AUTO_FREE char *draft = xasprintf("%s.XXXXXX", path);
	AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	int result = fd_write_all(fd, text, strlen(text));
	if (result == 0 &&
	    (fchmod(fd, mode) < 0 || (syncs && fsync(fd) < 0) || rename(draft, path) < 0))
		result = -errno;
	if (result < 0)
		unlink(draft);
	return result;
}

int file_replace(const char *path, const char *text, mode_t mode)
{
	return replace(path, text, mode, false);
}

int file_replace_synced(const char *path, const char *text, mode_t mode)
{
	return replace(path, text, mode, true) ?: folder_sync_around(path);
}

int folder_sync_around(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_CLOSE int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* EINVAL: the filesystem has nothing to flush for a folder. */
	return fd < 0 || (fsync(fd) < 0 && errno != EINVAL) ? -errno : 0;
}

int folder_make(const char *path, mode_t mode)
{
	if (mkdir(path, mode) == 0 || errno == EEXIST)
		return 0;
	const char *slash = strrchr(path, '/');
	if (errno != ENOENT || !slash || slash == path)
		return -errno;
	AUTO_FREE char *parent = xstrndup(path, (size_t)(slash - path));
	return folder_make(parent, 0755) ?: mkdir(path, mode) == 0 || errno == EEXIST ? 0 : -errno;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *position)
{
	(void)remove(path);
	return 0;
}

void folder_remove(const char *path)
{
	nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

DIR *folder_open(int dir, const char *path)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (folder)
		fd = -1;
	return folder;
}

void close_dir(DIR **dir)
{
	if (*dir)
		closedir(*dir);
	*dir = NULL;
}
