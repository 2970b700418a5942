// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * systemd mounts and changes user inside a unit's cgroup, before it runs the unit's command. Up to
 * 254 a fork of process 1 does that; later, systemd-executor. A task gets that trust only at its
 * birth, from process 1 or from a task that still has it, so no program can earn it by an exec.
 */
#include "task/starter.h"

#include "core/text.h"

#define CLONE_VM 0x100

struct task_struct___counted {
	__u64 self_exec_id; /* inherited, and one more after each exec */
} __attribute__((preserve_access_index));

/*
 * A task's address to the last self_exec_id at which it is trusted. Cgroup programs cannot read
 * task storage. It must not be pinned: an entry would outlive its task under older programs.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 8192);
	__type(key, address_t);
	__type(value, __u64);
} starting MAP;

static __always_inline __u64 execs_of(address_t task)
{
	return BPF_CORE_READ(AS(task_struct___counted, task), self_exec_id);
}

__noinline int start_stage_of(address_t task)
{
	const __u64 *last = bpf_map_lookup_elem(&starting, &task);

	if (!last)
		return START_OVER;
	const __u64 execs = execs_of(task);
	if (execs < *last)
		return START_SPAWNING;
	return execs == *last ? START_PREPARING : START_OVER;
}

__noinline int start_stage_in(__u32 handle)
{
	const struct counters *counters = get_counters(handle);

	return counters && counters->init_prepares ? start_stage_of(bpf_get_current_task())
						   : START_OVER;
}

/* False if the entry is still there. */
static __always_inline bool forget(address_t task)
{
	return !bpf_map_lookup_elem(&starting, &task) || bpf_map_delete_elem(&starting, &task) == 0;
}

SEC("lsm/task_alloc")
int HOOK(pass_start_on, struct task_struct *task, __u64 flags)
{
	const address_t child = address_of(task);
	const address_t parent = bpf_get_current_task();
	const bool from_init = bpf_get_current_pid_tgid() >> 32 == 1;

	/* An earlier task at this address must leave it nothing. */
	if (!forget(child))
		return -EAGAIN;
	if (!from_init && start_stage_of(parent) != START_PREPARING)
		return 0;
	/* Process 1 shares its memory, by posix_spawn(), only to start the executor. */
	const __u64 last = execs_of(parent) + (from_init && (flags & CLONE_VM));
	bpf_map_update_elem(&starting, &child, &last, BPF_ANY);
	return 0;
}

/* Should process 1 ever spawn anything else, that is the workload. The `exec` rules come later. */
SEC("lsm/bprm_creds_for_exec")
int HOOK(check_executor, struct linux_binprm *program)
{
	const address_t task = bpf_get_current_task();
	__u64 *last = bpf_map_lookup_elem(&starting, &task);

	if (!last)
		return 0;
	const struct linux_binprm *start = AS(linux_binprm, address_of(program));
	const struct dentry *dentry = BPF_CORE_READ(start, file, f_path.dentry);
	const __u64 execs = execs_of(task);
	if (execs < *last && !IS_NAMED(dentry, "systemd-executor"))
		*last = execs;
	return 0;
}

SEC("lsm/task_free")
int OBSERVER(forget_start, struct task_struct *task)
{
	forget(address_of(task));
	return 0;
}
