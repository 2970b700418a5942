// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * A count of links alone would not do: a sandbox can remove its own name of a file and then reach
 * the file through a descriptor, also while the removal is under way.
 */
#include "fs/linked.h"

#include "fs/locks.h"

#define DCACHE_CANT_MOUNT 0x100 /* set on a name as it is removed, before its file is unlocked */

static __always_inline bool is_write_locked(const struct inode *inode)
{
	return IS_WRITE_LOCKED(inode, BPF_CORE_READ);
}

/* The reads go in the order in which a removal writes. */
__noinline int need_if_linked(address_t address, __u32 is_locked)
{
	const struct dentry *dentry = AS(dentry, address);
	const struct inode *inode = BPF_CORE_READ(dentry, d_inode);
	const __u32 links = BPF_CORE_READ(inode, i_nlink);

	if (!links || (BPF_CORE_READ(inode, i_mode) & S_IFMT) != S_IFREG)
		return 0;
	if (links > 1 || (!is_locked && is_write_locked(inode) &&
			  is_write_locked(BPF_CORE_READ(dentry, d_parent, d_inode))))
		return RIGHT_LINKED;
	return (BPF_CORE_READ(dentry, d_flags) & DCACHE_CANT_MOUNT) ||
			       !BPF_CORE_READ(dentry, d_hash.pprev)
		       ? RIGHT_LINKED
		       : 0;
}
