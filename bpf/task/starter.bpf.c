// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * systemd mounts and changes user inside a unit's cgroup, before it runs the unit's command. Up to
 * 254 a fork of process 1 does that; later, systemd-executor. A task gets that trust only at its
 * birth, from process 1 or from a task that still has it, so no program can earn it by an exec.
 *
 * runc and crun do the like in a container's cgroup. They get their trust when a task outside every
 * sandbox executes them, and pass it on in the same way.
 */
#include "task/starter.h"

#include "core/members.h"
#include "core/text.h"

#define CLONE_VM 0x100

struct task_struct___counted {
	__u64 self_exec_id; /* inherited, and one more after each exec */
} __attribute__((preserve_access_index));

struct trust {
	__u64 last;    /* self_exec_id at which it holds */
	__u64 starter; /* TRAIT_INIT_PREPARES or TRAIT_RUNTIME_PREPARES */
};

/*
 * By a task's address, since cgroup programs cannot read task storage. It must not be pinned: an
 * entry would outlive its task under older programs.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 8192);
	__type(key, address_t);
	__type(value, struct trust);
} starting MAP;

static __always_inline __u64 execs_of(address_t task)
{
	return BPF_CORE_READ(AS(task_struct___counted, task), self_exec_id);
}

static __always_inline int stage_for(address_t task, __u32 starters)
{
	const struct trust *trust = starters ? bpf_map_lookup_elem(&starting, &task) : NULL;

	if (!trust || !(trust->starter & starters))
		return START_OVER;
	const __u64 execs = execs_of(task);
	if (execs > trust->last)
		return START_OVER;
	if (trust->starter == TRAIT_RUNTIME_PREPARES)
		return START_RUNTIME;
	return execs < trust->last ? START_SPAWNING : START_PREPARING;
}

__noinline int start_stage_of(address_t task)
{
	return stage_for(task, TRAIT_INIT_PREPARES | TRAIT_RUNTIME_PREPARES);
}

__noinline int start_stage_in(__u32 handle)
{
	return stage_for(bpf_get_current_task(), traits_of(handle));
}

__noinline int is_before_namespaces(void)
{
	const struct task_struct *task = AS(task_struct, bpf_get_current_task());

	return BPF_CORE_READ(task, thread_pid, level) == 0 &&
	       BPF_CORE_READ(task, nsproxy, mnt_ns) ==
		       BPF_CORE_READ(task, real_parent, nsproxy, mnt_ns);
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
	const int stage = from_init ? START_PREPARING : start_stage_of(parent);
	if (stage != START_PREPARING && stage != START_RUNTIME)
		return 0;
	/* Process 1 shares its memory, by posix_spawn(), only to start the executor. */
	const struct trust trust = {
		.last = execs_of(parent) + (from_init && (flags & CLONE_VM)),
		.starter = stage == START_RUNTIME ? TRAIT_RUNTIME_PREPARES : TRAIT_INIT_PREPARES,
	};
	bpf_map_update_elem(&starting, &child, &trust, BPF_ANY);
	return 0;
}

/* Both go on in a copy of themselves in memory. */
__noinline int is_runtime(address_t address)
{
	char name[LITERAL_BYTES] = { 0 };
	const char *text = (const char *)BPF_CORE_READ(AS(dentry, address), d_name.name);

	bpf_probe_read_kernel(name, 1, text);
	if (name[0] == 'm')
		return TEXT_BEGINS(text, "memfd:runc") || TEXT_BEGINS(text, "memfd:crun");
	return name[0] == 'r' ? TEXT_IS(text, "runc") : name[0] == 'c' && TEXT_IS(text, "crun");
}

/* Should process 1 ever spawn anything else, that is the workload. The `exec` rules come later. */
SEC("lsm/bprm_creds_for_exec")
int HOOK(check_executor, struct linux_binprm *program)
{
	const address_t task = bpf_get_current_task();
	const struct linux_binprm *start = AS(linux_binprm, address_of(program));
	const struct dentry *dentry = BPF_CORE_READ(start, file, f_path.dentry);

	/* An engine may move a runtime into the cgroup before that has executed its copy. */
	if (is_runtime((address_t)dentry) &&
	    (!current_sandbox() ||
	     (start_stage_of(task) == START_RUNTIME && is_before_namespaces()))) {
		const struct trust trust = { execs_of(task) + 1, TRAIT_RUNTIME_PREPARES };

		bpf_map_update_elem(&starting, &task, &trust, BPF_ANY);
		return 0;
	}
	struct trust *trust = bpf_map_lookup_elem(&starting, &task);
	if (!trust)
		return 0;
	const __u64 execs = execs_of(task);
	if (execs < trust->last &&
	    (trust->starter != TRAIT_INIT_PREPARES || !IS_NAMED(dentry, "systemd-executor")))
		trust->last = execs;
	return 0;
}

SEC("lsm/task_free")
int OBSERVER(forget_start, struct task_struct *task)
{
	forget(address_of(task));
	return 0;
}
