// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* ioctls that type into a terminal, reach outsiders, or change a file that was opened to read. */
#include "core/forbid.h"
#include "fs/access.h"
#include "task/async.h"

#define TYPE_OF(command) ((command) >> 8 & 0xff)
#define NUMBER_OF(command) ((command)&0xff)
/* The size differs between 32-bit and 64-bit callers, so commands are told by type and number. */
#define NAME_OF(command) ((command)&0xffff)
#define ONLY_READS(command) ((command) >> 30 == 2)

#define TIOCSTI 0x5412
#define TIOCLINUX 0x541c
#define TIOCCONS 0x541d
#define FIOASYNC 0x5452
#define FIOSETOWN 0x8901
#define SIOCSPGRP 0x8902
#define FIGETBSZ 0x0002
#define FIEMAP 0x660b
#define SET_ENCRYPTION_POLICY 0x6613
#define FICLONE 0x9409
#define FICLONERANGE 0x940d
#define TYPE_TERMINAL 'T'
#define TYPE_BLOCK 0x12
#define TYPE_CONSOLE 'K'
#define TYPE_BTRFS 0x94
/* The kernel tells these by their number alone. */
#define GET_PROCESS_INFO 11
#define NEXT_MOUNT_NAMESPACE 11
#define PREVIOUS_MOUNT_NAMESPACE 12

/* btrfs makes and removes subvolumes and snapshots without passing any other hook. */
static __always_inline bool changes_subvolumes(__u32 command)
{
	const __u32 number = NUMBER_OF(command);

	return TYPE_OF(command) == TYPE_BTRFS && (number == 1 || number == 14 || number == 15 ||
						  number == 23 || number == 24 || number == 63);
}

/* Any command not known to be harmless is taken to change the file. */
static __always_inline bool leaves_file_alone(__u32 command)
{
	if (NAME_OF(command) == SET_ENCRYPTION_POLICY)
		return false;
	if (ONLY_READS(command) || TYPE_OF(command) == TYPE_TERMINAL ||
	    TYPE_OF(command) == TYPE_BLOCK)
		return true;
	/* The clones need a destination that was opened for writing. */
	return command == FIGETBSZ || NAME_OF(command) == FIEMAP || NAME_OF(command) == FICLONE ||
	       NAME_OF(command) == FICLONERANGE;
}

/* On a console these remap keys or paste the selection, for the user's shell to read later. */
static __always_inline bool types_into_terminal(__u32 command)
{
	return command == TIOCSTI || command == TIOCLINUX || command == TIOCCONS ||
	       (command >> 8 == TYPE_CONSOLE &&
		(NUMBER_OF(command) == 0x47 || NUMBER_OF(command) == 0x49 ||
		 NUMBER_OF(command) == 0x4b || NUMBER_OF(command) == 0x4d ||
		 NUMBER_OF(command) == 0xfb));
}

/* What /proc would tell as well, unless a policy hides it. Of a process that has gone, its status.
 */
__noinline int judge_process_query(address_t inode)
{
	const __u32 handle = current_sandbox();
	const address_t task = task_of_pid(BPF_CORE_READ(AS(inode, inode), i_private));

	if (!handle || !task || sandbox_holds(handle, sandbox_of_task(task)))
		return 0;
	return refuse_number(handle, OP_TRACE, CAUSE_OUTSIDERS_PROCESS,
			     BPF_CORE_READ(AS(task_struct, task), tgid), -EPERM);
}

static __always_inline bool is_on(const struct file *file, __u64 magic)
{
	return file->f_inode->i_sb->s_magic == magic;
}

/* These open the next mount namespace that the user owns, whoever made it. */
static __always_inline bool walks_namespaces(const struct file *file, __u32 command)
{
	return (NUMBER_OF(command) == NEXT_MOUNT_NAMESPACE ||
		NUMBER_OF(command) == PREVIOUS_MOUNT_NAMESPACE) &&
	       is_on(file, NSFS_MAGIC);
}

static __always_inline int guard_ioctl(struct file *file, __u32 command)
{
	const __u32 type = file->f_inode->i_mode & S_IFMT;

	if (type == S_IFCHR && types_into_terminal(command))
		return forbid_if_confined(OP_PRIVILEGE, CAUSE_TERMINAL_INPUT, command);
	/* The first two name their target in the caller's memory, where it can change once checked.
	 */
	if (command == FIOSETOWN || command == SIOCSPGRP ||
	    (command == FIOASYNC && would_signal_others(file)))
		return forbid_if_confined(OP_SIGNAL, CAUSE_ASYNC_SIGNAL, command);
	if (NUMBER_OF(command) == GET_PROCESS_INFO && is_on(file, PIDFS_MAGIC))
		return hook_result(judge_process_query(address_of(file->f_inode)));
	if (walks_namespaces(file, command))
		return forbid_if_confined(OP_PRIVILEGE, CAUSE_OUTSIDERS_NAMESPACE, command);
	if ((type != S_IFREG && type != S_IFDIR) || leaves_file_alone(command))
		return 0;
	if (changes_subvolumes(command))
		return forbid_if_confined(OP_PRIVILEGE, CAUSE_SUBVOLUME, command);
	return guard(file->f_path.dentry, OP_ATTR, RIGHT_WRITE, 0);
}

SEC("lsm/file_ioctl")
int HOOK(guard_ioctl_64, struct file *file, unsigned int command)
{
	return guard_ioctl(file, command);
}

SEC("lsm/file_ioctl_compat")
int HOOK(guard_ioctl_32, struct file *file, unsigned int command)
{
	return guard_ioctl(file, command);
}
