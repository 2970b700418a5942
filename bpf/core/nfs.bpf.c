// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "core/nfs.h"

#define NFS_SOURCE_BYTES 1024

static long find_export(__u32 index, void *context)
{
	address_t *text = context;
	char pair[2] = { 0 };

	bpf_probe_read_kernel(pair, sizeof(pair), (const void *)*text);
	if (pair[0] == ':' && pair[1] == '/') {
		*text += sizeof(pair);
		return 1;
	}
	*text = pair[0] && index + 1 < NFS_SOURCE_BYTES ? *text + 1 : 0;
	return *text ? 0 : 1;
}

__noinline int nfs_export_of(address_t root, address_t *ret)
{
	address_t text = (address_t)BPF_CORE_READ(AS(dentry, root), d_fsdata);

	if (!ret || !is_on_nfs(root))
		return 0;
	repeat(NFS_SOURCE_BYTES, find_export, &text);
	*ret = text;
	return text != 0;
}
