// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Keeps `members` whole as cgroups come and go, and keeps a confined task in its cgroup. */
#include "core/members.h"

#include "core/report.h"
#include "task/container.h"

#define CLONE_INTO_CGROUP 0x200000000ULL
#define CGROUP_DEPTH_MAX 65536

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct ancestry {
	address_t cgroup;
	__u32 handle;
	__u32 keep_climbing;
};

static long try_ancestor(__u32 index, void *context)
{
	struct ancestry *search = context;
	const struct cgroup *cgroup = AS(cgroup, search->cgroup);
	const __u64 id = BPF_CORE_READ(cgroup, kn, id);
	const __u32 *handle = bpf_map_lookup_elem(&members, &id);

	if (handle)
		search->handle = *handle;
	if (handle || !search->keep_climbing)
		return 1;
	search->cgroup = (address_t)BPF_CORE_READ(cgroup, self.parent, cgroup);
	return search->cgroup ? 0 : 1;
}

__noinline int sandbox_of_cgroup(address_t cgroup)
{
	const int handle = ask_member_cache(BPF_CORE_READ(AS(cgroup, cgroup), kn, id));

	if (handle != ASK_THE_MAP)
		return handle;
	const struct settings *shared = get_settings();
	struct ancestry search = { cgroup, opaque(0), shared ? shared->members_incomplete : 1 };

	repeat(CGROUP_DEPTH_MAX, try_ancestor, &search);
	return (int)search.handle;
}

__noinline int sandbox_of_task(address_t task)
{
	return sandbox_of_cgroup(
		(address_t)BPF_CORE_READ(AS(task_struct, task), cgroups, dfl_cgrp));
}

/* A socket stays with the cgroup of the task that made it. */
__noinline int sandbox_of_socket(address_t sock)
{
	return sandbox_of_cgroup((address_t)BPF_CORE_READ(AS(sock, sock), sk_cgrp_data.cgroup));
}

__noinline int sandbox_holds(__u32 handle, __u32 other)
{
	for (int level = 0; other && level <= LIMIT_NESTING; level++) {
		if (other == handle)
			return 1;
		const struct counters *counters = get_counters(other);
		other = counters ? counters->parent : 0;
	}
	return 0;
}

/* Fires before the new cgroup can be entered. The ids of cgroup v1 would collide with v2's. */
SEC("tp_btf/cgroup_mkdir")
int OBSERVER(adopt_child_cgroup, struct cgroup *cgroup)
{
	if (cgroup->root->hierarchy_id != 0)
		return 0;
	const __u32 handle = sandbox_of_cgroup(address_of(cgroup->self.parent->cgroup))
				     ?: (is_for_container(address_of(cgroup)) ? HELD_HANDLE : 0);
	const __u64 id = cgroup->kn->id;
	struct settings *shared = get_settings();
	__u64 *line = member_cache_slot(id);

	if (!handle || !line)
		return 0;
	member_cache_add(line, id, handle);
	if (bpf_map_update_elem(&members, &id, &handle, BPF_ANY) && shared)
		shared->members_incomplete = 1;
	return 0;
}

SEC("tp_btf/cgroup_rmdir")
int OBSERVER(forget_cgroup, struct cgroup *cgroup)
{
	const __u64 id = cgroup->kn->id;
	__u64 *line = member_cache_slot(id);

	if (cgroup->root->hierarchy_id != 0 || !line)
		return 0;
	member_cache_remove(line, id);
	const __u32 *handle = bpf_map_lookup_elem(&members, &id);
	if (!handle)
		return 0;
	const __u32 former = *handle;
	bpf_map_delete_elem(&members, &id);
	wake_daemon(former);
	return 0;
}

/* The other way to change cgroup, a write to cgroupfs, is refused with the files. */
SEC("lsm/task_alloc")
int HOOK(guard_clone, struct task_struct *task, __u64 flags)
{
	if (!(flags & CLONE_INTO_CGROUP))
		return 0;
	const __u32 handle = current_sandbox();
	return handle ? forbid(handle, OP_PRIVILEGE, CAUSE_LEAVES_CGROUP, 0, -EPERM) : 0;
}

/* Nor may an outsider hand over a cgroup's list of processes that is open for writing already. */
SEC("lsm/file_receive")
int HOOK(guard_receive, struct file *file)
{
	const __u32 handle = current_sandbox();

	if (!handle)
		return 0;
	if (is_container(handle) && is_from_outside(handle, address_of(file)))
		return forbid(handle, OP_PRIVILEGE, CAUSE_FOREIGN_DESCRIPTOR, 0, -EPERM);
	/* A nested `run` is handed its child's cgroup.kill, which, unlike those lists, cannot be
	 * read. */
	if (!(file->f_mode & FMODE_WRITE) || file->f_inode->i_sb->s_magic != CGROUP2_SUPER_MAGIC ||
	    !(file->f_inode->i_mode & S_IRUSR))
		return 0;
	return forbid(handle, OP_PRIVILEGE, CAUSE_LEAVES_CGROUP, 1, -EPERM);
}
