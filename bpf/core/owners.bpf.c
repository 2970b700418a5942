// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "core/owners.h"

__noinline int owner_quota_cause(__u32 handle, __u32 excess)
{
	const struct account *account = outermost_account(handle);

	if (!account || account->owned - excess >= LIMIT_OWNED_OBJECTS)
		return CAUSE_OWNS_TOO_MUCH;
	if (account->owned - excess < LIMIT_OWNED_OBJECTS_RESERVED)
		return 0;
	account = user_account(handle);
	if (account && account->owned - excess >= LIMIT_OWNED_OBJECTS_PER_USER)
		return CAUSE_USER_OWNS_TOO_MUCH;
	account = get_account(ACCOUNT_OF_MACHINE);
	if (account && account->owned - excess >= LIMIT_OWNED_OBJECTS_IN_ALL)
		return CAUSE_MACHINE_OWNS_TOO_MUCH;
	return 0;
}

static __always_inline void add_owned(struct account *account, __s64 count)
{
	if (account)
		__sync_fetch_and_add(&account->owned, count);
}

static __always_inline void charge_owner(struct counters *counters, __s64 count)
{
	__sync_fetch_and_add(&counters->owned, count);
	add_owned(outermost_account(counters->handle), count);
	add_owned(user_account(counters->handle), count);
	add_owned(get_account(ACCOUNT_OF_MACHINE), count);
}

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
		charge_owner(counters, -1);
	return 0;
}

__noinline int mark_add(const struct mark_key *given, __u64 generation, __u32 handle, __u32 excess)
{
	const struct mark mark = { .generation = generation, .handle = handle };
	struct counters *counters = get_counters(handle);

	if (!given || !counters)
		return CAUSE_OWNS_TOO_MUCH;
	const struct mark_key key = *given;
	const struct mark *present = bpf_map_lookup_elem(&marks, &key);
	if (present && present->handle == handle && present->generation == generation)
		return 0;
	mark_remove(&key);
	const int cause = owner_quota_cause(handle, excess);
	if (cause)
		return cause;
	if (bpf_map_update_elem(&marks, &key, &mark, BPF_NOEXIST))
		return CAUSE_MACHINE_OWNS_TOO_MUCH;
	if (!counters->owned)
		counters->first_mark = key;
	charge_owner(counters, 1);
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

__noinline int mark_inode(address_t inode, __u32 handle, __u32 excess)
{
	struct mark_key key;
	const __u64 generation = identify(inode, &key);

	return mark_add(&key, generation, handle, excess);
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
