// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* ioctls that type into a terminal, aim signals, or change a file through a read-only descriptor.
 */
#include "access.h"
#include "async.h"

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

static __always_inline int forbid_if_confined(__u32 op, __u32 cause, __u32 command)
{
	const __u32 handle = current_sandbox();

	return handle ? forbid(handle, op, cause, command, -EPERM) : 0;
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
