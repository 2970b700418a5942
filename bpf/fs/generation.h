/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * One count for the machine, which rises before any folder is moved or gets a dentry. While it
 * stands still, the address of a folder's dentry means one path, and no ancestor needs a look.
 *
 * A move is counted before it happens, so one may still be under way. It holds the lock of the
 * folder that it moves from, and nothing is cached by the count while an ancestor's is held.
 */
#pragma once

#include "fs/locks.h"

#define ZFS_SUPER_MAGIC 0x2fc12fc1
/* The count is in use from the first move that is seen, since hooks are attached one by one. */
#define MOVES_SEEN 1ULL
/* For good, on a kernel that is seen to move a folder without that lock. */
#define MOVES_UNLOCKED 2ULL
#define GENERATION_STEP 4ULL

__weak volatile __u64 folder_generation;

static __always_inline void count_new_folder(void)
{
	__sync_fetch_and_add(&folder_generation, GENERATION_STEP);
}

static __always_inline void count_folder_move(const struct inode *from_folder)
{
	const __u64 flags =
		MOVES_SEEN | (IS_WRITE_LOCKED(from_folder, READ_DIRECTLY) ? 0 : MOVES_UNLOCKED);

	count_new_folder();
	__sync_fetch_and_or(&folder_generation, flags);
}

/* On others a name can change without a hook: on a server, or by the kernel's own doing. */
static __always_inline bool generation_covers(__u64 generation,
					      const struct super_block *filesystem)
{
	const __u64 magic = filesystem->s_magic;

	return (generation & (MOVES_SEEN | MOVES_UNLOCKED)) == MOVES_SEEN &&
	       (magic == EXT4_SUPER_MAGIC || magic == BTRFS_SUPER_MAGIC ||
		magic == XFS_SUPER_MAGIC || magic == F2FS_SUPER_MAGIC || magic == ZFS_SUPER_MAGIC ||
		magic == TMPFS_MAGIC || magic == OVERLAYFS_SUPER_MAGIC);
}

/* BPF has no barrier for loads, but an exchange is one. */
static __always_inline void order_loads(void)
{
	__u64 word = 0;

	__sync_lock_test_and_set(&word, 0);
}
