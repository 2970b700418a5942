#include "git-run/call.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "git-run/filter.h"

#define NONE (-1)
#define SHORT_PATH_BYTES 256
#define SMALLEST_PAGE 4096
#define PROC_PATH_BYTES 64

/* Which of a call's arguments holds what. */
static const struct layout {
	int number;
	enum call_kind kind;
	signed char dir, path, second_dir, second, flags, mode;
} layouts[] = {
	{ SCMP_SYS(openat), CALL_OPEN, 0, 1, NONE, NONE, 2, 3 },
	{ SCMP_SYS(open), CALL_OPEN, NONE, 0, NONE, NONE, 1, 2 },
	{ SCMP_SYS(unlink), CALL_UNLINK, NONE, 0, NONE, NONE, NONE, NONE },
	{ SCMP_SYS(unlinkat), CALL_UNLINK, 0, 1, NONE, NONE, 2, NONE },
	{ SCMP_SYS(rmdir), CALL_RMDIR, NONE, 0, NONE, NONE, NONE, NONE },
	{ SCMP_SYS(mkdir), CALL_MKDIR, NONE, 0, NONE, NONE, NONE, 1 },
	{ SCMP_SYS(mkdirat), CALL_MKDIR, 0, 1, NONE, NONE, NONE, 2 },
	{ SCMP_SYS(rename), CALL_RENAME, NONE, 0, NONE, 1, NONE, NONE },
	{ SCMP_SYS(renameat), CALL_RENAME, 0, 1, 2, 3, NONE, NONE },
	{ SCMP_SYS(renameat2), CALL_RENAME, 0, 1, 2, 3, 4, NONE },
	{ SCMP_SYS(symlink), CALL_SYMLINK, NONE, 1, NONE, 0, NONE, NONE },
	{ SCMP_SYS(symlinkat), CALL_SYMLINK, 1, 2, NONE, 0, NONE, NONE },
	{ SCMP_SYS(chmod), CALL_CHMOD, NONE, 0, NONE, NONE, NONE, 1 },
	{ SCMP_SYS(fchmodat), CALL_CHMOD, 0, 1, NONE, NONE, NONE, 2 },
};

int call_receive(int listener, struct seccomp_notif *ret)
{
	*ret = (struct seccomp_notif){ 0 };
	return ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, ret) < 0 ? -errno : 0;
}

static char *read_link(const char *path)
{
	char target[PATH_MAX];
	const ssize_t length = readlink(path, target, sizeof(target));

	return length > 0 && *target == '/' ? xstrndup(target, (size_t)length) : NULL;
}

static char *folder_of_descriptor(pid_t pid, int fd)
{
	char link[PROC_PATH_BYTES];

	if (fd == AT_FDCWD)
		snprintf(link, sizeof(link), "/proc/%d/cwd", pid);
	else
		snprintf(link, sizeof(link), "/proc/%d/fd/%d", pid, fd);
	return read_link(link);
}

/* What a hook, an editor or `rebase --exec` does is its own, and is never undone. */
static void look_at_caller(struct call_cache *cache, pid_t pid)
{
	AUTO_BUFFER struct buffer name = { 0 };
	char path[PROC_PATH_BYTES];

	if (cache->pid == pid)
		return;
	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	cache->pid = pid;
	cache->is_git = file_read(AT_FDCWD, path, PROC_PATH_BYTES, &name) == 0 &&
			text_equal(name.data, "git\n");
	free(cache->cwd);
	cache->cwd = cache->is_git ? folder_of_descriptor(pid, AT_FDCWD) : NULL;
}

static struct iovec remote_bytes(uint64_t address, size_t length)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never used in this process. */
	return (struct iovec){ (void *)(uintptr_t)address, length };
}

/* In pieces, as the page after the text may not be mapped. */
static char *read_text(struct call_cache *cache, uint64_t address)
{
	char text[PATH_MAX + SHORT_PATH_BYTES];

	for (size_t have = 0; have < PATH_MAX;) {
		const size_t in_page = SMALLEST_PAGE - (address + have) % SMALLEST_PAGE;
		const size_t length = in_page < SHORT_PATH_BYTES ? in_page : SHORT_PATH_BYTES;
		const struct iovec local = { text + have, length };
		const struct iovec remote = remote_bytes(address + have, length);

		if (process_vm_readv(cache->pid, &local, 1, &remote, 1, 0) != (ssize_t)length) {
			cache->is_blind |= errno == EPERM;
			return NULL;
		}
		if (memchr(text + have, '\0', length))
			return xstrdup(text);
		have += length;
	}
	return NULL;
}

static const char *real_folder(struct call_cache *cache, const char *folder)
{
	if (text_equal(cache->folder, folder))
		return cache->real_folder;
	AUTO_CLOSE int fd = open(*folder ? folder : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	free(cache->folder);
	free(cache->real_folder);
	cache->folder = xstrdup(folder);
	cache->real_folder = folder_of_descriptor(getpid(), fd);
	return cache->real_folder;
}

static char *joined(const char *folder, const char *name)
{
	char *path = xcalloc(strlen(folder) + strlen(name) + 2, 1);

	stpcpy(stpcpy(stpcpy(path, folder[1] ? folder : ""), "/"), name);
	return path;
}

static char *read_path(struct call_cache *cache, int dir, uint64_t address)
{
	AUTO_FREE char *given = read_text(cache, address);

	if (!given || !*given)
		return NULL;
	AUTO_FREE char *opened =
		*given == '/' || dir == AT_FDCWD ? NULL : folder_of_descriptor(cache->pid, dir);
	const char *start = dir == AT_FDCWD ? cache->cwd : opened;
	if (*given != '/' && !start)
		return NULL;
	AUTO_FREE char *path = *given == '/' ? TAKE(given) : joined(start, given);
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
	/* These mean something else in this process. */
	if (path_beneath(path, "/proc") || path_beneath(path, "/dev/fd"))
		return NULL;
	char *name = strrchr(path, '/');
	*name++ = '\0';
	const bool is_name = *name && !text_equal(name, ".") && !text_equal(name, "..");
	const char *folder = is_name ? real_folder(cache, path) : NULL;
	return folder ? joined(folder, name) : NULL;
}

static int argument(const struct seccomp_data *data, int index, int otherwise)
{
	return index == NONE ? otherwise : (int)data->args[index];
}

static void decode_paths(const struct layout *layout, const struct seccomp_data *data,
			 struct call_cache *cache, struct call *call)
{
	call->flags = argument(data, layout->flags, 0);
	call->mode = (mode_t)argument(data, layout->mode, 0);
	call->path =
		read_path(cache, argument(data, layout->dir, AT_FDCWD), data->args[layout->path]);
	if (layout->kind == CALL_SYMLINK)
		call->second = read_text(cache, data->args[layout->second]);
	if (layout->kind == CALL_RENAME && !call->flags)
		call->second = read_path(cache, argument(data, layout->second_dir, AT_FDCWD),
					 data->args[layout->second]);
	if (!call->path || (layout->second != NONE && !call->second))
		return;
	const bool is_rmdir = layout->kind == CALL_UNLINK && (call->flags & AT_REMOVEDIR);
	call->kind = is_rmdir ? CALL_RMDIR : layout->kind;
}

void call_decode(int listener, const struct seccomp_notif *notice, struct call_cache *cache,
		 struct call *ret)
{
	const struct seccomp_data *data = &notice->data;

	*ret = (struct call){ .listener = listener,
			      .id = notice->id,
			      .pid = (pid_t)notice->pid,
			      .fd = (int)data->args[0] };
	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		if (layouts[i].number != data->nr)
			continue;
		look_at_caller(cache, ret->pid);
		if (cache->is_git)
			decode_paths(&layouts[i], data, cache, ret);
		return;
	}
	if (data->nr == SCMP_SYS(close)) {
		ret->kind = CALL_CLOSE;
	} else if (data->nr == SCMP_SYS(fstat) || data->nr == SCMP_SYS(newfstatat)) {
		ret->kind = CALL_FSTAT;
		ret->status_at = data->args[data->nr == SCMP_SYS(fstat) ? 1 : 2];
	} else {
		cache->pid = 0; /* it changes its folder or its program */
	}
}

void call_done(struct call *call)
{
	free(call->path);
	free(call->second);
}

void call_cache_done(struct call_cache *cache)
{
	free(cache->cwd);
	free(cache->folder);
	free(cache->real_folder);
	*cache = (struct call_cache){ .is_blind = cache->is_blind };
}

void call_continue(int listener, uint64_t id)
{
	struct seccomp_notif_resp reply = { .id = id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

void call_return(const struct call *call, int result)
{
	struct seccomp_notif_resp reply = { .id = call->id,
					    .val = result < 0 ? 0 : result,
					    .error = result < 0 ? result : 0 };

	ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

void call_return_status(const struct call *call, const struct stat *status)
{
	const struct iovec local = { (void *)status, sizeof(*status) };
	const struct iovec remote = remote_bytes(call->status_at, sizeof(*status));

	call_return(call, process_vm_writev(call->pid, &local, 1, &remote, 1, 0) < 0 ? -errno : 0);
}

int call_give_slot(const struct call *call, int fd)
{
	for (int slot = SLOT_FIRST; slot < SLOT_FIRST + SLOT_COUNT; slot++) {
		struct seccomp_notif_addfd gift = { .id = call->id,
						    .flags = SECCOMP_ADDFD_FLAG_SETFD,
						    .srcfd = (uint32_t)fd,
						    .newfd = (uint32_t)slot,
						    .newfd_flags = call->flags & O_CLOEXEC };
		char link[PROC_PATH_BYTES];
		struct stat status;

		snprintf(link, sizeof(link), "/proc/%d/fd/%d", call->pid, slot);
		if (lstat(link, &status) < 0)
			return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0 ? -errno
											   : slot;
	}
	return -EMFILE;
}

void call_kill_caller(const struct call *call)
{
	uint64_t id = call->id;

	if (ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0)
		kill(call->pid, SIGKILL);
	call_return(call, -EACCES);
}
