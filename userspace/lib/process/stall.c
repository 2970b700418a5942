#include "process/stall.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/strlist.h"
#include "base/text.h"

#define PROC_FILE_BYTES 4096
#define MOST_LINKS 40

/* Where a system call has its file. */
enum operand {
	OPERAND_NONE,
	OPERAND_PATH,
	OPERAND_FD,
	OPERAND_FD_AND_PATH,
};

static enum operand operand_of(long call)
{
	switch (call) {
#ifdef SYS_readlink
	case SYS_readlink:
	case SYS_access:
	case SYS_stat:
	case SYS_lstat:
	case SYS_mkdir:
	case SYS_rmdir:
	case SYS_unlink:
	case SYS_rename:
#endif
	case SYS_chdir:
	case SYS_statfs:
		return OPERAND_PATH;
	case SYS_read:
	case SYS_pread64:
	case SYS_getdents64:
	case SYS_fstat:
	case SYS_fstatfs:
		return OPERAND_FD;
	case SYS_openat:
	case SYS_openat2:
	case SYS_newfstatat:
	case SYS_statx:
	case SYS_readlinkat:
	case SYS_faccessat:
	case SYS_faccessat2:
	case SYS_mkdirat:
	case SYS_unlinkat:
		return OPERAND_FD_AND_PATH;
	default:
		return OPERAND_NONE;
	}
}

static int open_file(pid_t pid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/%s", pid, pid, name);

	return open(path, O_RDONLY | O_CLOEXEC);
}

static char *text_of(int file)
{
	char *text = xcalloc(PROC_FILE_BYTES + 1, 1);

	if (pread(file, text, PROC_FILE_BYTES, 0) < 0)
		text[0] = '\0';
	return text;
}

void stall_watch_open(struct stall_watch *watch, pid_t pid)
{
	watch->pid = pid;
	watch->syscall = open_file(pid, "syscall");
	watch->io = open_file(pid, "io");
	watch->memory = open_file(pid, "mem");
}

static char *link_text(int folder, const char *path)
{
	char target[PATH_MAX];
	const ssize_t length = readlinkat(folder, path, target, sizeof(target));

	return length > 0 ? xstrndup(target, (size_t)length) : NULL;
}

static char *path_of_fd(pid_t pid, int fd)
{
	AUTO_FREE char *link = fd == AT_FDCWD ? xasprintf("/proc/%d/cwd", pid)
					      : xasprintf("/proc/%d/fd/%d", pid, fd);

	return link_text(AT_FDCWD, link) ?: xstrdup("");
}

static char *path_at(const struct stall_watch *watch, int folder_fd, unsigned long address)
{
	char path[PATH_MAX] = { 0 };

	if (pread(watch->memory, path, sizeof(path) - 1, (off_t)address) < 0 || *path == '/')
		return xstrdup(path);
	AUTO_FREE char *folder = path_of_fd(watch->pid, folder_fd);
	return *path ? xasprintf("%s/%s", folder, path) : TAKE(folder);
}

/* The caller frees both results. */
static void find_mount(const char *path, char **ret_point, char **ret_type)
{
	FILE *table = setmntent("/proc/self/mounts", "re");

	for (const struct mntent *mount; table && (mount = getmntent(table));) {
		if (!path_beneath(path, mount->mnt_dir) ||
		    (*ret_point && strlen(mount->mnt_dir) < strlen(*ret_point)))
			continue;
		free(*ret_point);
		free(*ret_type);
		*ret_point = xstrdup(mount->mnt_dir);
		*ret_type = xstrdup(mount->mnt_type);
	}
	if (table)
		endmntent(table);
}

static bool is_on_disk_or_in_memory(const char *type)
{
	static const char *const types[] = { "ext4", "xfs", "btrfs", "tmpfs", "f2fs", "zfs" };

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (text_equal(type, types[i]))
			return true;
	return false;
}

/* Beneath the mount's top it asks only the kernel's cache, which cannot block. */
static char *cached_link_text(const char *point, const char *path)
{
	const struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
				      .resolve = RESOLVE_CACHED };
	const char *inner = path_beneath(path, point);
	AUTO_CLOSE int top = open(point, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int link =
		(int)syscall(SYS_openat2, top, inner + (*inner == '/'), &how, sizeof(how));

	return link < 0 ? NULL : link_text(link, "");
}

/* Replaces the first symlink on the way. NULL if there is none before a mount that may hang. */
static char *without_first_link(const char *path)
{
	for (const char *end = path; *end;) {
		const char *name = end;
		AUTO_FREE char *point = NULL;
		AUTO_FREE char *type = NULL;

		end = strchrnul(end + 1, '/');
		AUTO_FREE char *prefix = xstrndup(path, (size_t)(end - path));
		find_mount(prefix, &point, &type);
		if (!point || (!text_equal(point, "/") && !is_on_disk_or_in_memory(type)))
			return NULL;
		AUTO_FREE char *target = cached_link_text(point, prefix);
		if (target && *target == '/')
			return xasprintf("%s%s", target, end);
		if (target)
			return xasprintf("%.*s/%s%s", (int)(name - path), path, target, end);
	}
	return NULL;
}

static char *without_dots(const char *path)
{
	AUTO_FREE char *names = xstrdup(path);
	AUTO_STRLIST struct strlist kept = { 0 };

	for (char *rest = names, *name; (name = strsep(&rest, "/"));)
		if (text_equal(name, "..") && kept.count)
			free(kept.items[--kept.count]);
		else if (*name && !text_equal(name, ".") && !text_equal(name, ".."))
			strlist_add(&kept, name);
	AUTO_FREE char *joined = strlist_join(&kept, "/");
	return xasprintf("/%s", joined);
}

static char *where_it_leads(const char *path)
{
	AUTO_FREE char *current = xstrdup(path);

	for (int links = 0; links < MOST_LINKS; links++) {
		char *next = without_first_link(current);

		if (!next)
			break;
		free(current);
		current = next;
	}
	return without_dots(current);
}

/* S for a sleep that a signal ends, and D for one that it may not. */
static char state_of(pid_t pid)
{
	static const char label[] = "\nState:\t";
	AUTO_CLOSE int file = open_file(pid, "status");
	AUTO_FREE char *status = text_of(file);
	const char *line = strstr(status, label);

	return line ? line[strlen(label)] : '?';
}

/* `call` is the text of /proc/PID/syscall: the call's number, then its arguments. */
static char *file_of_call(const struct stall_watch *watch, const char *call,
			  enum operand *ret_operand)
{
	char *rest;
	const long number = strtol(call, &rest, 10);

	*ret_operand = rest == call ? OPERAND_NONE : operand_of(number);
	const unsigned long first = strtoul(rest, &rest, 16);
	const unsigned long second = strtoul(rest, NULL, 16);
	switch (*ret_operand) {
	case OPERAND_PATH:
		return path_at(watch, AT_FDCWD, first);
	case OPERAND_FD:
		return path_of_fd(watch->pid, (int)first);
	case OPERAND_FD_AND_PATH:
		return path_at(watch, (int)first, second);
	default:
		return xstrdup("");
	}
}

static int report(const struct stall_watch *watch, const char *path, enum operand operand,
		  struct error *error)
{
	AUTO_FREE char *real = where_it_leads(path);
	AUTO_FREE char *point = NULL;
	AUTO_FREE char *type = NULL;

	find_mount(real, &point, &type);
	/* Reading from a terminal or a named pipe may take any time. */
	if (operand == OPERAND_FD && !text_after(type ?: "", "fuse") && state_of(watch->pid) != 'D')
		return 0;
	return fail(
		error, -ETIMEDOUT,
		"timed out after %d s on %.700s: the mount %.700s (%s) does not answer. Bring it "
		"back, or unmount it with `umount -l`",
		watch->patience_ms / 1000, path, point ?: "/", type ?: "unknown");
}

int stall_watch_look(struct stall_watch *watch, struct error *error)
{
	AUTO_FREE char *call = text_of(watch->syscall);
	AUTO_FREE char *counts = text_of(watch->io);
	enum operand operand;
	AUTO_FREE char *path = file_of_call(watch, call, &operand);
	AUTO_FREE char *activity = xasprintf("%s%s%s", call, counts, path);

	/* A stopped process shows its last system call too. */
	if (*path == '/' && strchr("SD", state_of(watch->pid)) &&
	    text_equal(activity, watch->activity))
		return deadline_left(watch->due) ? 0 : report(watch, path, operand, error);
	SWAP(watch->activity, activity);
	watch->due = deadline_in(watch->patience_ms);
	return 0;
}

void stall_watch_done(struct stall_watch *watch)
{
	if (watch->pid) {
		close_fd(&watch->syscall);
		close_fd(&watch->io);
		close_fd(&watch->memory);
	}
	free(TAKE(watch->activity));
	watch->pid = 0;
}
