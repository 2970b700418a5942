/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The member cache says in one load whose a cgroup is, since every process on the machine has to
 * ask. It stands in front of the `members` map. A cgroup's line is found from the low bits of its
 * id, and is empty, names that one member, or is marked collided for good, and then the map must
 * answer. The daemon and the programs both write it.
 */
#pragma once

#include <linux/types.h>

#define MEMBER_CACHE_BITS 16
#define MEMBER_CACHE_SLOTS (1U << MEMBER_CACHE_BITS)
#define MEMBER_CACHE_COLLIDED (~0ULL)
#define MEMBER_CACHE_INLINE static inline __attribute__((always_inline))

MEMBER_CACHE_INLINE __u32 member_cache_index(__u64 cgroup_id)
{
	return cgroup_id & (MEMBER_CACHE_SLOTS - 1);
}

/* The rest of the id stands above the handle. */
MEMBER_CACHE_INLINE int member_cache_holds(__u64 line, __u64 cgroup_id)
{
	return line >> 32 == cgroup_id >> MEMBER_CACHE_BITS && line != MEMBER_CACHE_COLLIDED;
}

MEMBER_CACHE_INLINE void member_cache_add(__u64 *line, __u64 cgroup_id, __u32 handle)
{
	const __u64 own = cgroup_id >> MEMBER_CACHE_BITS << 32 | handle;
	const __u64 before = *(volatile __u64 *)line;

	if (!member_cache_holds(own, cgroup_id) ||
	    (before && !member_cache_holds(before, cgroup_id)) ||
	    __sync_val_compare_and_swap(line, before, own) != before)
		__sync_lock_test_and_set(line, MEMBER_CACHE_COLLIDED);
}

MEMBER_CACHE_INLINE void member_cache_remove(__u64 *line, __u64 cgroup_id)
{
	const __u64 before = *(volatile __u64 *)line;

	if (member_cache_holds(before, cgroup_id))
		__sync_val_compare_and_swap(line, before, 0);
}
