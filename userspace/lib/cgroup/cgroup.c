#include "cgroup/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define MOVE_ROUNDS 100
#define LIST_BYTES_MAX (64 << 20)
/* The kernel cuts a longer path short without saying so. */
#define PATH_BYTES_MAX (PATH_MAX - 512)

char *cgroup_folder(const struct mounts *host, const char *path)
{
	FOR_EACH(mount, host)
		if (text_equal(mount->type, "cgroup2") && text_equal(mount->root, "/"))
			return xasprintf("%s%s", mount->point, text_equal(path, "/") ? "" : path);
	return NULL;
}

int cgroup_open(const struct mounts *host, const char *path)
{
	AUTO_FREE char *folder = cgroup_folder(host, path);

	if (!folder)
		return -ENODEV;
	AUTO_CLOSE int cgroup = open(folder, FOLDER_FLAGS);
	if (cgroup < 0)
		return -errno;
	return cgroup_id(cgroup) ? TAKE_FD(cgroup) : -ENODEV;
}

char *cgroup_of_process(int process_dir)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_add_byte(&text, '\n');
	if (file_read(process_dir, "cgroup", LIST_BYTES_MAX, &text) < 0)
		return NULL;
	const char *line = strstr(text.data, "\n0::/");
	if (!line)
		return NULL;
	const char *path = line + strlen("\n0::");
	const size_t length = strcspn(path, "\n");
	return length < PATH_BYTES_MAX && !text_after(path, "/..") ? xstrndup(path, length) : NULL;
}

/* Any mount may show it, so each name is tried until one leads to the same cgroup. */
char *cgroup_path(const struct mounts *host, int cgroup)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", cgroup);
	char folder[PATH_BYTES_MAX] = { 0 };

	if (readlink(link, folder, sizeof(folder) - 1) <= 0)
		return NULL;
	FOR_EACH(mount, host) {
		const char *rest = text_equal(mount->type, "cgroup2")
					   ? path_beneath(folder, mount->point)
					   : NULL;
		AUTO_FREE char *path = rest ? path_graft(mount->root, rest) : NULL;
		AUTO_CLOSE int again = path ? cgroup_open(host, path) : -1;

		if (again >= 0 && cgroup_id(again) == cgroup_id(cgroup))
			return TAKE(path);
	}
	return NULL;
}

uint64_t cgroup_id(int cgroup)
{
	struct statfs filesystem;
	struct stat status;

	if (fstatfs(cgroup, &filesystem) < 0 || filesystem.f_type != CGROUP2_SUPER_MAGIC ||
	    fstat(cgroup, &status) < 0 || !S_ISDIR(status.st_mode))
		return 0;
	return status.st_ino;
}

static void list_children(int cgroup, struct strlist *ret)
{
	AUTO_DIR DIR *folder = folder_open(cgroup, ".");

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_type == DT_DIR && !text_equal(entry->d_name, ".") &&
		    !text_equal(entry->d_name, ".."))
			strlist_add(ret, entry->d_name);
}

int cgroup_walk(int cgroup, cgroup_visitor *visit, void *context)
{
	AUTO_STRLIST struct strlist children = { 0 };
	int result = visit(cgroup, context);

	if (result == 0)
		list_children(cgroup, &children);
	for (size_t i = 0; result == 0 && i < children.count; i++) {
		AUTO_CLOSE int child = openat(cgroup, children.items[i], FOLDER_FLAGS);

		if (child >= 0)
			result = cgroup_walk(child, visit, context);
		else if (errno != ENOENT)
			result = -errno;
	}
	return result;
}

static int add_processes(int cgroup, void *processes)
{
	AUTO_BUFFER struct buffer text = { 0 };
	char *end;

	file_read(cgroup, "cgroup.procs", LIST_BYTES_MAX, &text);
	for (const char *line = buffer_text(&text); *line; line = end + (*end != '\0'))
		words_push(processes, (uint32_t)strtoul(line, &end, 10));
	return 0;
}

void cgroup_processes(int cgroup, struct u32_array *ret)
{
	cgroup_walk(cgroup, add_processes, ret);
}

int cgroup_enter(int cgroup, pid_t pid)
{
	AUTO_FREE char *text = xasprintf("%d", pid);

	return file_write(cgroup, "cgroup.procs", text);
}

/* In rounds, since the processes may be forking meanwhile. */
int cgroup_move_to_parent(int cgroup)
{
	AUTO_CLOSE int parent = openat(cgroup, "..", FOLDER_FLAGS);

	for (int round = 0; round < MOVE_ROUNDS; round++) {
		AUTO_U32_ARRAY struct u32_array processes = { 0 };

		cgroup_processes(cgroup, &processes);
		if (!processes.count)
			return 0;
		FOR_EACH(pid, &processes) {
			const int result = cgroup_enter(parent, (pid_t)*pid);

			if (result < 0 && result != -ESRCH)
				return result;
		}
	}
	return -EBUSY;
}

int cgroup_kill(int cgroup)
{
	return file_write(cgroup, "cgroup.kill", "1");
}

void cgroup_kill_and_wait(int cgroup)
{
	AUTO_CLOSE int events = openat(cgroup, "cgroup.events", O_RDONLY | O_CLOEXEC);

	cgroup_kill(cgroup);
	if (cgroup_is_populated(events))
		poll(&(struct pollfd){ events, POLLPRI, 0 }, 1, 1000);
}

bool cgroup_read_limit(int cgroup, const char *file, uint64_t whole_cpu, uint64_t *ret)
{
	AUTO_BUFFER struct buffer text = { 0 };
	char *rest;

	file_read(cgroup, file, 256, &text);
	const uint64_t value = strtoull(buffer_text(&text), &rest, 10),
		       period = strtoull(rest, NULL, 10);
	*ret = period ? (value * whole_cpu + period - 1) / period : value;
	return rest != buffer_text(&text);
}

bool cgroup_exists(int cgroup)
{
	return faccessat(cgroup, "cgroup.procs", F_OK, 0) == 0;
}

bool cgroup_is_populated(int events)
{
	char text[256] = { 0 };

	return pread(events, text, sizeof(text) - 1, 0) > 0 && strstr(text, "populated 1");
}

int cgroup_remove(int parent, const char *name)
{
	AUTO_STRLIST struct strlist children = { 0 };

	if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT)
		return 0;
	AUTO_CLOSE int cgroup = openat(parent, name, FOLDER_FLAGS);
	list_children(cgroup, &children);
	FOR_EACH(child, &children)
		cgroup_remove(cgroup, *child);
	return unlinkat(parent, name, AT_REMOVEDIR) < 0 ? -errno : 0;
}
