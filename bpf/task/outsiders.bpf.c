// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Processes outside the sandbox: signals, tracing, limits and priorities. */
#include "core/members.h"
#include "core/report.h"

#define PTRACE_MODE_NOAUDIT 0x04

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
