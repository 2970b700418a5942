/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a sandbox made itself, in places that it shares with outsiders. */
#pragma once

#include "core/accounts.h"
#include "core/members.h"

#include "cgfence/denial.h"

/* An object that a hook has allowed is marked later, when others may have filled the quota. */
#define ALREADY_ALLOWED 16

/* These three return 0, or the cause that names the quota that is used up, by `excess` or more. */
int owner_quota_cause(__u32 handle, __u32 excess);
int mark_add(const struct mark_key *key, __u64 generation, __u32 handle, __u32 excess);
int mark_inode(address_t inode, __u32 handle, __u32 excess);
int mark_remove(const struct mark_key *key);
int owns_inode(address_t inode, __u32 handle);

static __always_inline bool has_mark(const struct mark_key *key, __u32 handle)
{
	const struct mark *mark = bpf_map_lookup_elem(&marks, key);

	return mark && sandbox_holds(handle, mark->handle);
}
