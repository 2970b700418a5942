/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The roster says in one load whose a cgroup is, since every process on the machine has to ask. It
 * stands in front of the `members` map. A cgroup's line is found from the low bits of its id, and
 * is empty, names that one member, or is marked crowded for good, and then the map must answer.
 * The daemon and the programs both write it.
 */
#pragma once

#include <linux/types.h>

#define ROSTER_BITS 16
#define ROSTER_LINES (1U << ROSTER_BITS)
#define ROSTER_CROWDED (~0ULL)
#define ROSTER_INLINE static inline __attribute__((always_inline))

ROSTER_INLINE __u32 roster_index(__u64 cgroup_id)
{
	return cgroup_id & (ROSTER_LINES - 1);
}

/* The rest of the id stands above the handle. */
ROSTER_INLINE int roster_names(__u64 line, __u64 cgroup_id)
{
	return line >> 32 == cgroup_id >> ROSTER_BITS && line != ROSTER_CROWDED;
}

ROSTER_INLINE void roster_enter(__u64 *line, __u64 cgroup_id, __u32 handle)
{
	const __u64 own = cgroup_id >> ROSTER_BITS << 32 | handle;
	const __u64 before = *(volatile __u64 *)line;

	if (!roster_names(own, cgroup_id) || (before && !roster_names(before, cgroup_id)) ||
	    __sync_val_compare_and_swap(line, before, own) != before)
		__sync_lock_test_and_set(line, ROSTER_CROWDED);
}

ROSTER_INLINE void roster_strike(__u64 *line, __u64 cgroup_id)
{
	const __u64 before = *(volatile __u64 *)line;

	if (roster_names(before, cgroup_id))
		__sync_val_compare_and_swap(line, before, 0);
}
