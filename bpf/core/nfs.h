/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * An NFS filesystem has a root for each folder that was mounted from it. Each keeps "SERVER:/PATH",
 * from which the kernel also makes a mount's source in mountinfo.
 */
#pragma once

#include "core/common.h"

static __always_inline bool is_on_nfs(address_t dentry)
{
	return BPF_CORE_READ(AS(dentry, dentry), d_sb, s_magic) == NFS_SUPER_MAGIC;
}

/* Whether a dentry that has no parent is such a root. `*ret` is then its PATH. */
int nfs_export_of(address_t root, address_t *ret);
