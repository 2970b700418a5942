// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* fcntl() commands that reach outsiders: aiming signals, and making others wait for a file. */
#include "core/forbid.h"
#include "fs/access.h"
#include "task/async.h"

#define F_SETFL 4
#define F_SETOWN 8
#define F_SETSIG 10
#define F_SETOWN_EX 15
#define F_SETLEASE 1024
#define F_SETDELEG 1040
#define F_UNLCK 2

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

/*
 * A lease makes whoever opens the file wait for 45 seconds. Where the sandbox may write, it could
 * as well put a FIFO there. A delegation also holds up every change to a folder.
 */
SEC("lsm/file_fcntl")
int HOOK(guard_fcntl, struct file *file, unsigned int command, unsigned long argument)
{
	if (command == F_SETLEASE && (int)argument != F_UNLCK)
		return guard(file->f_path.dentry, OP_WRITE, RIGHT_WRITE, 0);
	if (command == F_SETDELEG)
		return forbid_if_confined(OP_PRIVILEGE, CAUSE_DELEGATION, command);
	if (aims_elsewhere(file, command, argument))
		return forbid_if_confined(OP_SIGNAL, CAUSE_ASYNC_SIGNAL, command);
	return 0;
}
