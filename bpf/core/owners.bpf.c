// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "core/owners.h"

/* 6.1 takes a map's key from the stack but not from an argument, hence the copies. */
__noinline int mark_remove(const struct mark_key *given)
{
	if (!given)
		return 0;
	const struct mark_key key = *given;
	const struct mark *mark = bpf_map_lookup_elem(&marks, &key);
	if (!mark)
		return 0;
	struct counters *counters = get_counters(mark->handle);
	if (bpf_map_delete_elem(&marks, &key) == 0 && counters)
		__sync_fetch_and_add(&counters->owned, -1);
	return 0;
}

__noinline int mark_add(const struct mark_key *given, __u64 generation, __u32 handle)
{
	const struct mark mark = { .generation = generation, .handle = handle };
	struct counters *counters = get_counters(handle);

	if (!given || !counters)
		return -EINVAL;
	const struct mark_key key = *given;
	const struct mark *present = bpf_map_lookup_elem(&marks, &key);
	if (present && present->handle == handle && present->generation == generation)
		return 0;
	mark_remove(&key);
	if (counters->owned >= LIMIT_OWNED_OBJECTS ||
	    bpf_map_update_elem(&marks, &key, &mark, BPF_NOEXIST))
		return -ENOSPC;
	if (!counters->owned)
		counters->first_mark = key;
	__sync_fetch_and_add(&counters->owned, 1);
	return 0;
}

/* Returns its generation. A terminal's number is reused while the old inode can still be held. */
static __always_inline __u64 identify(address_t address, struct mark_key *ret)
{
	const struct inode *inode = AS(inode, address);
	const struct super_block *filesystem = BPF_CORE_READ(inode, i_sb);

	ret->number = BPF_CORE_READ(inode, i_ino);
	ret->device = BPF_CORE_READ(filesystem, s_dev);
	ret->kind = MARK_INODE;
	if (BPF_CORE_READ(filesystem, s_magic) == DEVPTS_SUPER_MAGIC)
		return address;
	return BPF_CORE_READ(inode, i_generation);
}

__noinline int mark_inode(address_t inode, __u32 handle)
{
	struct mark_key key;
	const __u64 generation = identify(inode, &key);

	return mark_add(&key, generation, handle);
}

static __always_inline __u32 owner_of(address_t inode, struct mark_key *ret_key)
{
	const __u64 generation = identify(inode, ret_key);
	const struct mark *mark = bpf_map_lookup_elem(&marks, ret_key);

	return mark && mark->generation == generation ? mark->handle : 0;
}

__noinline int owns_inode(address_t inode, __u32 handle)
{
	struct mark_key key;

	return sandbox_holds(handle, owner_of(inode, &key));
}

/* An inode that still has a name is only leaving the cache, and keeps its mark. */
SEC("lsm/inode_free_security")
int OBSERVER(forget_inode, struct inode *inode)
{
	struct mark_key key;

	if (inode->i_nlink == 0 && owner_of(address_of(inode), &key))
		mark_remove(&key);
	return 0;
}
