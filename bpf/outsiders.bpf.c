// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Processes outside the sandbox: signals, tracing, limits and priorities. */
#include "async.h"
#include "members.h"
#include "report.h"

#define PTRACE_MODE_NOAUDIT 0x04
#define F_SETFL 4
#define F_SETOWN 8
#define F_SETSIG 10
#define F_SETOWN_EX 15

/* A task that its starter still prepares is not confined, and may share process 1's memory. */
__noinline int is_within_reach(__u32 handle, address_t task)
{
	return sandbox_holds(handle, sandbox_of_task(task)) &&
	       (start_stage_of(task) == START_OVER ||
		start_stage_of(bpf_get_current_task()) != START_OVER);
}

static __always_inline int guard_task(const struct task_struct *task, __u32 op, bool silent)
{
	const __u32 handle = current_sandbox();

	if (!handle || is_within_reach(handle, address_of(task)))
		return 0;
	return silent ? -EPERM : forbid(handle, op, CAUSE_OUTSIDERS_PROCESS, task->tgid, -EPERM);
}

/* With credentials given, the signal is a driver's and the current task is a bystander. */
SEC("lsm/task_kill")
int HOOK(guard_signal, struct task_struct *task, void *info, int signal, const struct cred *sender)
{
	return is_set(sender) ? 0 : guard_task(task, OP_SIGNAL, false);
}

/* Also covers environ, mem, fd, root and cwd under /proc, process_vm_readv() and pidfd_getfd(). */
SEC("lsm/ptrace_access_check")
int HOOK(guard_trace, struct task_struct *task, unsigned int mode)
{
	return guard_task(task, OP_TRACE, mode & PTRACE_MODE_NOAUDIT);
}

SEC("lsm/ptrace_traceme")
int HOOK(guard_traceme, struct task_struct *parent)
{
	return guard_task(parent, OP_TRACE, false);
}

SEC("lsm/task_setrlimit")
int HOOK(guard_setrlimit, struct task_struct *task)
{
	return guard_task(task, OP_PRIVILEGE, false);
}

SEC("lsm/task_setnice")
int HOOK(guard_setnice, struct task_struct *task)
{
	return guard_task(task, OP_PRIVILEGE, false);
}

SEC("lsm/task_setioprio")
int HOOK(guard_setioprio, struct task_struct *task)
{
	return guard_task(task, OP_PRIVILEGE, false);
}

SEC("lsm/task_setscheduler")
int HOOK(guard_setscheduler, struct task_struct *task)
{
	return guard_task(task, OP_PRIVILEGE, false);
}

static __always_inline int own_pid_number(void)
{
	const struct pid *pid = own_pid();
	const address_t innermost =
		(address_t)pid + bpf_core_field_offset(pid->numbers) +
		(__u64)BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);

	return BPF_CORE_READ(AS(upid, innermost), nr);
}

static __always_inline bool aims_elsewhere(const struct file *file, __u32 command, __u64 argument)
{
	switch (command) {
	case F_SETOWN:
		return (int)argument && (int)argument != own_pid_number();
	case F_SETSIG:
		return owner_of(file) && would_signal_others(file);
	case F_SETFL:
		return (argument & ~file->f_flags & O_ASYNC) && would_signal_others(file);
	default:
		/* Its target is in the caller's memory, where it can change once checked. */
		return command == F_SETOWN_EX;
	}
}

SEC("lsm/file_fcntl")
int HOOK(guard_fcntl, struct file *file, unsigned int command, unsigned long argument)
{
	if (!aims_elsewhere(file, command, argument))
		return 0;
	const __u32 handle = current_sandbox();
	return handle ? forbid(handle, OP_SIGNAL, CAUSE_ASYNC_SIGNAL, command, -EPERM) : 0;
}
