/*
 * The pins keep enforcement alive without the daemon. Each build's programs have a folder named by
 * their digest, which appears only when all of them are attached; the maps are shared by all
 * builds.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/text.h"
#include "cgfence/member_cache.h"
#include "host/diagnose.h"
#include "kernel/kernel.h"
#include "kernel/object.h"
#include "kernel/programs.h"

#define MAP_DIR PIN_DIR "/maps"
#define PROGRAM_DIR PIN_DIR "/programs"

static const struct {
	const char *name;
	enum bpf_attach_type type;
} cgroup_hooks[] = {
	{ "cgf_connect4", BPF_CGROUP_INET4_CONNECT },
	{ "cgf_connect6", BPF_CGROUP_INET6_CONNECT },
	{ "cgf_sendmsg4", BPF_CGROUP_UDP4_SENDMSG },
	{ "cgf_sendmsg6", BPF_CGROUP_UDP6_SENDMSG },
	{ "cgf_bind4", BPF_CGROUP_INET4_BIND },
	{ "cgf_bind6", BPF_CGROUP_INET6_BIND },
	{ "cgf_recvmsg4", BPF_CGROUP_UDP4_RECVMSG },
	{ "cgf_recvmsg6", BPF_CGROUP_UDP6_RECVMSG },
	{ "cgf_peer4", BPF_CGROUP_INET4_GETPEERNAME },
	{ "cgf_peer6", BPF_CGROUP_INET6_GETPEERNAME },
	{ "cgf_egress", BPF_CGROUP_INET_EGRESS },
	{ "cgf_ingress", BPF_CGROUP_INET_INGRESS },
};

static int prepare_folders(struct error *error)
{
	struct statfs filesystem;
	struct stat status;

	if ((statfs(BPFFS_DIR, &filesystem) < 0 || filesystem.f_type != BPF_FS_MAGIC) &&
	    mount("bpf", BPFFS_DIR, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700") < 0)
		return fail_errno(error, "cannot mount bpffs on " BPFFS_DIR);
	/* A bpffs mounted without a mode is open to all, so a user may have got there first. */
	if (lstat(PIN_DIR, &status) == 0 && status.st_uid != 0) {
		AUTO_FREE char *aside =
			xasprintf(PIN_DIR "-foreign-%llx", (unsigned long long)random_number());

		(void)rename(PIN_DIR, aside);
	}
	if (folder_make(PIN_DIR, 0700) < 0 || lstat(PIN_DIR, &status) < 0 || status.st_uid != 0 ||
	    folder_make(MAP_DIR, 0700) < 0 || folder_make(PROGRAM_DIR, 0700) < 0)
		return fail(error, -EACCES,
			    "cannot make " PIN_DIR " root's own. Remove it and start again");
	return 0;
}

static int open_map(const char *name)
{
	AUTO_FREE char *path = xasprintf(MAP_DIR "/%s", name);

	return bpf_obj_get(path);
}

static void *share_map(const char *name, size_t size)
{
	AUTO_CLOSE int fd = open_map(name);
	void *memory =
		fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static bool open_maps(struct kernel *kernel)
{
	LIBBPF_OPTS(bpf_obj_get_opts, read_only, .file_flags = BPF_F_RDONLY);

	kernel->members = open_map("members");
	kernel->tables = open_map("tables");
	kernel->filesystems = open_map("filesystems");
	kernel->marks = open_map("marks");
	kernel->socket_tags = open_map("stamps");
	kernel->denials = open_map("denials");
	kernel->dns.resolved = open_map("resolved");
	kernel->dns.orig_dsts = bpf_obj_get_opts(MAP_DIR "/arrivals", &read_only);
	kernel->dns.listeners = share_map("doors", SLOT_COUNT * sizeof(struct listeners));
	kernel->settings = share_map("settings", sizeof(struct settings));
	kernel->member_cache = share_map("roster", MEMBER_CACHE_SLOTS * sizeof(__u64));
	kernel->counter_map = share_map("tallies", SLOT_COUNT * sizeof(struct counters));
	kernel->change_counts =
		share_map("change_counts", SLOT_COUNT * sizeof(struct change_counts));
	kernel->accounts = share_map("accounts", ACCOUNT_COUNT * sizeof(struct account));
	return (kernel->members | kernel->tables | kernel->filesystems | kernel->marks |
		kernel->socket_tags | kernel->denials | kernel->dns.resolved |
		kernel->dns.orig_dsts) >= 0 &&
	       kernel->dns.listeners && kernel->settings && kernel->member_cache &&
	       kernel->counter_map && kernel->change_counts && kernel->accounts;
}

static int check_format(struct error *error)
{
	AUTO_CLOSE int fd = open_map("settings");
	struct settings settings[4] = { 0 }; /* a later format's may be longer */

	if (fd < 0 || bpf_map_lookup_elem(fd, &(uint32_t){ 0 }, settings) < 0 ||
	    settings->format <= PINNED_FORMAT)
		return 0;
	return fail(error, -EPROTO,
		    "the state in " PIN_DIR
		    " has format %u, from a newer cgfence. It is still enforced. Run "
		    "that version, or its `cgfence unload` first",
		    settings->format);
}

static int load(const char *folder, struct error *error)
{
	AUTO_FREE char *draft = xasprintf("%s-%llx", folder, (unsigned long long)random_number());
	AUTO_OBJECT struct bpf_object *object = NULL;

	RETURN_ON_ERROR(programs_load(MAP_DIR, &object, error));
	if (mkdir(draft, 0700) < 0)
		return fail_errno(error, "cannot make %s", draft);
	int result = programs_attach(object, draft, error);
	if (result == 0 && rename(draft, folder) < 0)
		result = fail_errno(error, "cannot rename %s", draft);
	if (result < 0)
		folder_remove(draft);
	return result;
}

static void hold_pin(struct kernel *kernel, const char *name, int fd)
{
	for (size_t i = 0; i < COUNT_OF(cgroup_hooks); i++) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (text_equal(name, cgroup_hooks[i].name) &&
		    bpf_obj_get_info_by_fd(fd, &info, &size) == 0) {
			ARRAY_PUSH(&kernel->cgroup_programs,
				   (struct cgroup_program){ fd, info.id, cgroup_hooks[i].type });
			return;
		}
	}
	if (text_equal(name, "listener_filter"))
		kernel->dns.filter = fd;
	ARRAY_PUSH(&kernel->links, fd);
}

static bool hold_pins(struct kernel *kernel, const char *folder)
{
	AUTO_DIR DIR *pins = opendir(folder);

	for (const struct dirent *pin; pins && (pin = readdir(pins));) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, pin->d_name);
		const int fd = pin->d_name[0] == '.' ? -1 : bpf_obj_get(path);

		if (fd >= 0)
			hold_pin(kernel, pin->d_name, fd);
	}
	return kernel->cgroup_programs.count == COUNT_OF(cgroup_hooks) && kernel->dns.filter;
}

static void fill_settings(struct settings *settings)
{
	struct stat namespace;

	if (!settings->format) {
		settings->secret = random_number();
		settings->cache_mask = UINT32_MAX;
		settings->format = PINNED_FORMAT;
	}
	if (stat(HOST_PROCESS "/ns/mnt", &namespace) == 0)
		settings->mount_namespace = (uint32_t) namespace.st_ino;
}

int kernel_open(struct kernel *kernel, struct error *error)
{
	size_t size;
	const void *bytes = object_bytes(&size);

	*kernel = (struct kernel){ 0 };
	/* It only has to tell one build from another. */
	snprintf(kernel->digest, sizeof(kernel->digest), "%08x%08x",
		 (uint32_t)crc32_z(0, bytes, size), (uint32_t)adler32_z(1, bytes, size));
	AUTO_FREE char *folder = xasprintf(PROGRAM_DIR "/%s", kernel->digest);

	RETURN_ON_ERROR(prepare_folders(error) ?: check_format(error));
	if (access(folder, F_OK) < 0)
		RETURN_ON_ERROR(load(folder, error));
	if (!open_maps(kernel) || !hold_pins(kernel, folder))
		return fail(error, -ENOENT,
			    "some of the pins in " PIN_DIR
			    " are missing. Remove that folder and start again");
	fill_settings(kernel->settings);
	return 0;
}

void kernel_retire_others(const struct kernel *kernel)
{
	AUTO_DIR DIR *builds = opendir(PROGRAM_DIR);

	for (const struct dirent *build; builds && (build = readdir(builds));) {
		AUTO_FREE char *path = xasprintf(PROGRAM_DIR "/%s", build->d_name);
		AUTO_FREE char *retired = xasprintf("%s-retired", path);

		/* A folder named by a digest must be whole, even if the daemon dies right here. */
		if (build->d_name[0] != '.' && !text_equal(build->d_name, kernel->digest))
			folder_remove(rename(path, retired) == 0 ? retired : path);
	}
}

void kernel_unpin(void)
{
	kernel_retire_others(&(struct kernel){ 0 });
	folder_remove(PIN_DIR);
	unlink(LOST_SHORTCUTS_FILE);
}

int kernel_unpin_if_unused(struct error *error)
{
	AUTO_CLOSE int members = open_map("members");
	uint64_t first;
	const int result = members < 0 ? members : bpf_map_get_next_key(members, NULL, &first);

	if (result == 0)
		return fail(error, -EBUSY,
			    "a sandbox exists, and would go free. Start cgfenced, and stop or "
			    "detach every sandbox first");
	if (result != -ENOENT)
		return fail(error, result, "cannot tell whether a sandbox exists: %s",
			    strerror(-result));
	kernel_unpin();
	return 0;
}
