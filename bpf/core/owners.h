/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a sandbox made itself, in places that it shares with outsiders. */
#pragma once

#include "core/members.h"

/* Negative past the sandbox's quota. */
int mark_add(const struct mark_key *key, __u64 generation, __u32 handle);
int mark_remove(const struct mark_key *key);
int mark_inode(address_t inode, __u32 handle);
int owns_inode(address_t inode, __u32 handle);

static __always_inline bool has_mark(const struct mark_key *key, __u32 handle)
{
	const struct mark *mark = bpf_map_lookup_elem(&marks, key);

	return mark && sandbox_holds(handle, mark->handle);
}

static __always_inline bool may_own_more(__u32 handle)
{
	const struct counters *counters = get_counters(handle);

	return counters && counters->owned < LIMIT_OWNED_OBJECTS;
}
