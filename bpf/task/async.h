/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A file's owner gets SIGIO, or any signal chosen with F_SETSIG, without passing task_kill. By the
 * time it is sent nothing says who asked for it, so a sandbox may aim it only at itself.
 */
#pragma once

#include "core/common.h"

static __always_inline const struct pid *own_pid(void)
{
	return BPF_CORE_READ(AS(task_struct, bpf_get_current_task()), group_leader, thread_pid);
}

static __always_inline const struct pid *owner_of(const struct file *file)
{
	const address_t address = address_of(file);

	if (bpf_core_field_exists(AS(file___owner_apart, 0)->f_owner))
		return BPF_CORE_READ(AS(file___owner_apart, address), f_owner, pid);
	return BPF_CORE_READ(AS(file, address), f_owner.pid);
}

/* A terminal with no owner takes its foreground group, which can be the user's shell. */
static __always_inline bool would_signal_others(const struct file *file)
{
	const struct pid *owner = owner_of(file);

	return owner ? owner != own_pid() : (file->f_inode->i_mode & S_IFMT) == S_IFCHR;
}
