/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Quotas count for the outermost sandbox and for its user, so that nesting multiplies none. */
#pragma once

#include "core/maps.h"

/* With no more than this queued, an outermost sandbox is not held back by what others queue. */
#define QUEUE_RESERVED_BYTES (RING_BYTES / 256)

static __always_inline struct account *get_account(__u32 index)
{
	return bpf_map_lookup_elem(&accounts, &index);
}

static __always_inline __u32 outermost_of(__u32 handle)
{
	const struct account *own = get_account(SLOT_OF(handle));

	return own && own->outermost ? own->outermost : handle;
}

static __always_inline struct account *outermost_account(__u32 handle)
{
	return get_account(SLOT_OF(outermost_of(handle)));
}

/* NULL if it has no user. */
static __always_inline struct account *user_account(__u32 handle)
{
	const struct account *own = get_account(SLOT_OF(handle));

	return own && own->user ? get_account(ACCOUNT_OF_USER(own->user)) : NULL;
}

/* `bytes` may be negative. */
int charge_queue(__u32 handle, __s64 bytes, __u32 is_change);
