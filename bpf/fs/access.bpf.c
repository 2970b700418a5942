// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The few cases in which a file that the rules refuse is allowed all the same. */
#include "fs/access.h"

#define DESCRIPTORS_SEARCHED 64

/*
 * An overlay judged by its own names then works on its layers with its mounter's credentials.
 * io_uring and core dumps borrow credentials too, but never ones that a sandbox could not have had:
 * only a mounter holds CAP_SYS_ADMIN in a namespace that the sandbox did not make.
 */
__noinline int acts_for_overlay(__u32 handle)
{
	const struct task_struct *task = AS(task_struct, bpf_get_current_task());
	const struct cred *borrowed = BPF_CORE_READ(task, cred);
	struct table table;

	if (borrowed == BPF_CORE_READ(task, real_cred) ||
	    (BPF_CORE_READ(task, flags) & PF_SIGNALED))
		return 0;
	if (!(CAPABILITIES(borrowed, cap_effective) & 1ULL << CAP_SYS_ADMIN))
		return 0;
	const struct user_namespace *namespace = BPF_CORE_READ(borrowed, user_ns);
	if (BPF_CORE_READ(namespace, level) == 0)
		return 1;
	return open_table(handle, &table) &&
	       table.header->mounter_namespace == BPF_CORE_READ(namespace, ns.inum);
}

struct holding {
	struct file **files;
	address_t inode;
	__u64 open;
	__u32 mode;
	__u32 found;
};

static long try_descriptor(__u32 index, void *context)
{
	struct holding *holding = context;
	const __u64 left = holding->open >> index;
	struct file *file = NULL;

	if (!(left & 1))
		return left ? 0 : 1;
	bpf_probe_read_kernel(&file, sizeof(void *), holding->files + index);
	if ((address_t)BPF_CORE_READ(file, f_inode) != holding->inode)
		return 0;
	const __u32 mode = BPF_CORE_READ(file, f_mode) & (FMODE_READ | FMODE_WRITE);
	holding->found = mode && (mode & holding->mode) == holding->mode;
	return holding->found ? 1 : 0;
}

/* Makes /dev/stdin and fstat() work on whatever the command was given. */
__noinline int holds_open(address_t inode, __u32 need)
{
	const struct task_struct *task = AS(task_struct, bpf_get_current_task());
	const struct fdtable *descriptors = BPF_CORE_READ(task, files, fdt);
	struct holding holding = {
		.files = BPF_CORE_READ(descriptors, fd),
		.inode = inode,
		.mode = (need & RIGHT_READ ? FMODE_READ : 0) |
			(need & RIGHT_WRITE ? FMODE_WRITE : 0),
		.found = opaque(0),
	};

	bpf_probe_read_kernel(&holding.open, sizeof(holding.open),
			      BPF_CORE_READ(descriptors, open_fds));
	repeat(DESCRIPTORS_SEARCHED, try_descriptor, &holding);
	return (int)holding.found;
}

/* Replaces the blanket protection of /proc by what holds for this entry. */
static __always_inline void judge_proc_entry(struct search *search, address_t inode)
{
	const struct pid *pid = BPF_CORE_READ(CONTAINER_OF(inode, proc_inode, vfs_inode), pid);
	const address_t task = task_of_pid(pid);
	struct path_rights *path_rights = &search->path_rights;

	path_rights->cause = CAUSE_RULES;
	path_rights->forced = 0;
	if (!inode || !pid)
		return;
	/* A process that has gone leaves nothing to read or write: let the kernel say so. */
	if (!task || sandbox_holds(search->handle, sandbox_of_task(task))) {
		path_rights->forced = RIGHT_READ | RIGHT_WRITE;
	} else {
		path_rights->forced = RIGHT_PROTECT;
		path_rights->cause = CAUSE_OUTSIDERS_PROCESS;
	}
}

static __always_inline bool is_own_terminal(__u32 handle, address_t dentry, address_t inode,
					    __u32 flags)
{
	const struct task_struct *task = AS(task_struct, bpf_get_current_task());

	return owns_inode(inode, handle) ||
	       ((flags & ACCESS_REOPEN) &&
		(address_t)BPF_CORE_READ(task, signal, tty, driver_data) == dentry);
}

static __always_inline __u32 cause_of(const struct path_rights *path_rights,
				      const struct access *access)
{
	const __u32 wanted = rights_wanted(access->need);

	if (path_rights->forced & wanted & (RIGHT_DENY | RIGHT_PROTECT))
		return path_rights->cause;
	return path_rights->unknown & wanted ? path_rights->cause : CAUSE_RULES;
}

/* Returns whether the enforced table allows it. If that refuses, its finding is the one to report.
 */
__noinline int consult_enforced_table(struct search *search, const struct access *access)
{
	if (!search || !access || !search->overflows.enforced.found ||
	    search->path_rights.cause == CAUSE_UNSTABLE)
		return 0;
	const struct enforced_rights *enforced = &search->overflows.enforced;
	struct path_rights path_rights = search->path_rights;

	path_rights.cursor.as_folder = enforced->as_folder;
	path_rights.cursor.as_file = enforced->as_file;
	path_rights.unknown = enforced->unknown;
	if (enforced->unknown)
		path_rights.cause = enforced->cause;
	if (!path_verdict(&path_rights, access))
		return 1;
	search->path_rights = path_rights;
	return 0;
}

__noinline int deny_slowpath(struct search *search, const struct access *access, address_t dentry,
			     address_t other)
{
	if (!search || !access)
		return -EACCES;
	const address_t inode = (address_t)BPF_CORE_READ(AS(dentry, dentry), d_inode);
	const __u64 magic = BPF_CORE_READ(AS(dentry, dentry), d_sb, s_magic);
	struct path_rights *path_rights = &search->path_rights;

	if (magic == PROC_SUPER_MAGIC)
		judge_proc_entry(search, inode);
	if (magic == DEVPTS_SUPER_MAGIC &&
	    is_own_terminal(search->handle, dentry, inode, access->flags))
		path_rights->forced |= RIGHT_READ | RIGHT_WRITE;
	const bool enforced_ok = consult_enforced_table(search, access);
	const int verdict = path_verdict(path_rights, access);
	const __u32 cause = cause_of(path_rights, access);
	if (!verdict || (enforced_ok && (access->flags & ACCESS_REPORTED)) ||
	    acts_for_overlay(search->handle))
		return 0;
	if ((access->flags & ACCESS_REOPEN) && (cause < CAUSE_FIRST_ABSOLUTE || !access->need) &&
	    holds_open(inode, access->need))
		return 0;
	/* `df` and `ls` may look at a mount point, whatever is mounted there. */
	if (!access->need && cause == CAUSE_UNKNOWN_FILESYSTEM &&
	    dentry == (address_t)BPF_CORE_READ(AS(dentry, dentry), d_sb, s_root))
		return 0;

	const bool is_folder = access->flags & ACCESS_FOLDER;
	const struct report report = {
		.refusal = { .op = access->op,
			     .cause = cause,
			     .target_kind = TARGET_PATH,
			     .is_folder = is_folder,
			     .rights = rights_of(path_rights, is_folder) &
				       rights_wanted(access->need),
			     .need = access->need,
			     .number = (access->flags & ACCESS_DESTINATION) != 0 },
		.target = dentry,
		.other = other,
		.handle = search->handle,
		.enforced_ok = enforced_ok,
	};
	return refuse(&report, verdict);
}

__noinline int refuse_path(__u32 handle, __u32 op, __u32 cause, address_t dentry, int error)
{
	const struct report report = {
		.refusal = { .op = op, .cause = cause, .target_kind = TARGET_PATH },
		.target = dentry,
		.handle = handle,
	};

	return acts_for_overlay(handle) ? 0 : refuse(&report, error);
}
