#include "cgfenced/core/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "cgroup/cgroup.h"

#define STATUS_BYTES_MAX (1 << 20)

/* A process's name is escaped in these files, so it cannot forge a line. */
static const char *field(const struct buffer *text, const char *name)
{
	AUTO_FREE char *label = xasprintf("\n%s:\t", name);
	const char *line = strstr(buffer_text(text), label);

	return line ? line + strlen(label) : "";
}

pid_t pid_of_pidfd(int fd)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fdinfo/%d", fd);
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(AT_FDCWD, path, 4096, &text) < 0 || !*field(&text, "NSpid"))
		return 0;
	return (pid_t)strtol(field(&text, "Pid"), NULL, 10) ?: -1;
}

int process_open(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d", pid);
	const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

char *cgroup_of_pid(pid_t pid)
{
	AUTO_CLOSE int process = process_open(pid);

	return cgroup_of_process(process);
}

static bool has_admin(const struct buffer *text, const char *set)
{
	return strtoull(field(text, set), NULL, 16) & 1ULL << CAP_SYS_ADMIN;
}

int process_read_status(int process, struct process_status *ret)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = file_read(process, "status", STATUS_BYTES_MAX, &text);
	char *rest;

	if (result < 0 || !*field(&text, "Uid"))
		return result ?: -EINVAL;
	*ret = (struct process_status){
		.parent = (pid_t)strtol(field(&text, "PPid"), NULL, 10),
		.uid = (uid_t)strtoul(field(&text, "Uid"), &rest, 10),
		.has_one_uid = true,
		.no_new_privs = *field(&text, "NoNewPrivs") == '1',
		.may_hold_admin = has_admin(&text, "CapPrm") || has_admin(&text, "CapBnd") ||
				  has_admin(&text, "CapInh"),
	};
	for (int i = 0; i < 3; i++)
		ret->has_one_uid &= strtoul(rest, &rest, 10) == ret->uid;
	return 0;
}

uint32_t process_namespace(int process, const char *kind)
{
	AUTO_FREE char *path = xasprintf("ns/%s", kind);
	struct stat status;

	return fstatat(process, path, &status, 0) < 0 ? 0 : (uint32_t)status.st_ino;
}

/* The link's text, as a stat() of its target could hang on the process's filesystem. */
bool process_sees_host(int process)
{
	AUTO_CLOSE int host = open(HOST_PROCESS, O_PATH | O_CLOEXEC);
	char root[2];

	return process_namespace(process, "mnt") == process_namespace(host, "mnt") &&
	       readlinkat(process, "root", root, sizeof(root)) == 1;
}

static bool is_writable_member_list(int descriptors, const char *number)
{
	char path[PATH_MAX] = { 0 };
	struct stat link;

	if (readlinkat(descriptors, number, path, sizeof(path) - 1) < 0)
		return false;
	const char *name = strrchr(path, '/');
	return (text_equal(name, "/cgroup.procs") || text_equal(name, "/cgroup.threads")) &&
	       fstatat(descriptors, number, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (link.st_mode & S_IWUSR);
}

bool process_can_migrate(int process)
{
	AUTO_DIR DIR *descriptors = folder_open(process, "fd");

	for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));)
		if (is_writable_member_list(dirfd(descriptors), entry->d_name))
			return true;
	return false;
}
