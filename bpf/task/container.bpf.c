// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * An engine makes a container's cgroup beneath one with a name that the filter has chosen. It is
 * born with HELD_HANDLE, under which only its runtime can do anything, and so its command cannot be
 * executed until the daemon has made a sandbox of it.
 */
#include "task/container.h"

#include "core/members.h"
#include "core/text.h"

#define SIGSTOP 19
/* The kernel's MNT_NS_INTERNAL, of pipes, sockets and files in memory. */
#define NO_NAMESPACE ((address_t)-EINVAL)

__noinline int is_container(__u32 handle)
{
	return (traits_of(handle) & TRAIT_CONTAINER) != 0;
}

static __always_inline const char *name_of(const struct cgroup *cgroup)
{
	const address_t node = (address_t)BPF_CORE_READ(cgroup, kn);

	return BPF_CORE_READ(AS(kernfs_node___named, node), name);
}

/* Podman puts its monitor, which starts the runtime, beside the container. */
__noinline int is_for_container(address_t address)
{
	const struct cgroup *cgroup = AS(cgroup, address);

	return TEXT_BEGINS(name_of(BPF_CORE_READ(cgroup, self.parent, cgroup)),
			   CONTAINER_CGROUP_PREFIX) &&
	       !TEXT_IS(name_of(cgroup), "conmon") &&
	       !TEXT_BEGINS(name_of(cgroup), "libpod-conmon-");
}

/* An overlay is the container's root, although the host shows it too. */
static __always_inline bool is_on_host(const struct dentry *dentry)
{
	const struct super_block *filesystem = BPF_CORE_READ(dentry, d_sb);
	const __u32 device = BPF_CORE_READ(filesystem, s_dev);
	const __u64 magic = BPF_CORE_READ(filesystem, s_magic);

	return magic != OVERLAYFS_SUPER_MAGIC && magic != PROC_SUPER_MAGIC &&
	       magic != SYSFS_MAGIC && magic != CGROUP2_SUPER_MAGIC &&
	       bpf_map_lookup_elem(&filesystems, &device);
}

/*
 * Links in the image and the workspace steer the runtime. So among the container's mounts it may
 * neither read nor change a file of the host's, nor make a mount point there.
 */
__noinline int spares_runtime(const struct report *report)
{
	const struct task_struct *task = AS(task_struct, bpf_get_current_task());

	if (!report)
		return false;
	if (is_before_namespaces())
		return true;
	const __u32 op = report->refusal.op;
	if (op == OP_EXEC || report->refusal.target_kind != TARGET_PATH)
		return op != OP_EXEC;
	const struct dentry *dentry = AS(dentry, report->target);
	/* Other credentials are those of an overlay, at work on its layers. */
	if (!is_on_host(dentry) || BPF_CORE_READ(task, cred) != BPF_CORE_READ(task, real_cred))
		return true;
	const __u32 type = BPF_CORE_READ(dentry, d_inode, i_mode) & S_IFMT;

	/* crun gives its standard streams to the container's user, even /dev/null. */
	if (op == OP_ATTR)
		return type == S_IFCHR;
	return (op == OP_READ || op == OP_WRITE) && (!report->refusal.need || type != S_IFREG);
}

/*
 * A runtime gives up its capabilities when the mounts are made. The stop gives the filter time to
 * look at them, and the daemon to take over. Nothing is gained by ending it early.
 */
SEC("lsm/capset")
int HOOK(hold_container)
{
	if (current_sandbox() == HELD_HANDLE && !is_before_namespaces())
		bpf_send_signal(SIGSTOP);
	return 0;
}

/* Its root could leave a way to any account of the host. */
__noinline int refuse_set_id(address_t dentry, __u32 op)
{
	const struct task_struct *task = AS(task_struct, bpf_get_current_task());
	const struct report report = {
		.refusal = { .op = op, .cause = CAUSE_SET_ID, .target_kind = TARGET_PATH },
		.target = dentry,
		.handle = current_sandbox(),
	};

	if (!is_container(report.handle) || !is_on_host(AS(dentry, dentry)) ||
	    BPF_CORE_READ(task, cred) != BPF_CORE_READ(task, real_cred))
		return 0;
	return refuse(&report, -EPERM);
}

/* Root in it could read what the policy grants, such as /etc, past the modes of the files. */
__noinline int is_from_outside(__u32 handle, address_t address)
{
	const struct task_struct *task = AS(task_struct, bpf_get_current_task());
	const struct file *file = AS(file, address);
	const struct mount *mount = CONTAINER_OF(BPF_CORE_READ(file, f_path.mnt), mount, mnt);
	const address_t namespace = (address_t)BPF_CORE_READ(mount, mnt_ns);

	if (namespace != NO_NAMESPACE)
		return namespace != (address_t)BPF_CORE_READ(task, nsproxy, mnt_ns);
	if ((BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFSOCK)
		return false;
	const struct socket *socket = BPF_CORE_READ(file, private_data);

	return (__u32)sandbox_of_socket((address_t)BPF_CORE_READ(socket, sk)) != handle;
}
