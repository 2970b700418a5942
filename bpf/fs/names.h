/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reading a dentry's name. */
#pragma once

#include "core/common.h"

/* Where a short name lies in the dentry itself, or NULL on a kernel that is not known to do so. */
static __always_inline const unsigned char *short_name_of(const struct dentry *dentry)
{
	const struct dentry___short_union *newer = (const void *)dentry;

	if (bpf_core_field_exists(newer->d_shortname.string))
		return newer->d_shortname.string;
	if (bpf_core_field_exists(dentry->d_iname))
		return dentry->d_iname;
	return NULL;
}

/* The name's first PREFIX_BYTES bytes, and whatever follows a shorter one. 0 if it cannot be read.
 */
static __always_inline __u64 prefix_of(const struct dentry *dentry)
{
	const unsigned char *name = dentry->d_name.name;
	const unsigned char *short_name = short_name_of(dentry);
	__u64 prefix;

	/* A short name can be read without a call. */
	if (short_name && pointer_bits(name) == pointer_bits(short_name)) {
		__u64 bytes = *(const __u64 *)short_name;

		/* The verifier lets no one instruction load from both a dentry and the stack. */
		barrier_var(bytes);
		return bytes;
	}
	copy_name(&prefix, sizeof(prefix), name);
	return prefix;
}
_Static_assert(PREFIX_BYTES == sizeof(__u64) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "a name's first byte is the prefix's lowest");
