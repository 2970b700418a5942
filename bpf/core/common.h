/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What every program needs: the matcher, and ways to keep the verifiers of all kernels content. */
#pragma once

#include "core/hook.h"
#include "core/maps.h"
#include "core/pointers.h"

/*
 * 6.1 checks a bpf_loop() callback for one round only, and would cut out as dead whatever a known
 * starting value rules out in that round. So a loop's variables start as opaque().
 */
__weak volatile __u64 unknown_zero;
#define opaque(value) (unknown_zero + (value))
#define repeat(count, step, context) bpf_loop(count, step, context, 0)

struct table {
	void *pages;
	const struct table_header *header;
};

static __always_inline const void *table_words(const struct table *table, __u32 at, __u32 count)
{
	const __u32 number = at / TABLE_PAGE_WORDS;
	const __u32 *page = bpf_map_lookup_elem(table->pages, &number);

	return page ? page + (at & (TABLE_PAGE_WORDS - count)) : NULL;
}

static __always_inline long copy_name(void *to, __u64 length, const void *from)
{
	barrier_var(length);
	return length <= 16 ? bpf_probe_read_kernel(to, length, from) : -1;
}

#include "cgfence/match.h"

_Static_assert(NAME_CHUNK == 16, "copy_name() must prove this bound");

static __always_inline bool open_table(__u32 handle, struct table *ret)
{
	__u32 index = SLOT_OF(handle);

	ret->pages = bpf_map_lookup_elem(&tables, &index);
	if (!ret->pages)
		return false;
	index = 0;
	for (int stage = 0; stage < TABLE_STAGES; stage++) {
		ret->header = bpf_map_lookup_elem(ret->pages, &index);
		if (!ret->header)
			return false;
		if (!ret->header->expires || bpf_ktime_get_boot_ns() < ret->header->expires)
			return true;
		index = ret->header->next_page;
	}
	return false;
}

/* False if the sandbox has none. */
static __always_inline bool open_enforced_table(__u32 handle, struct table *ret)
{
	const __u32 page = open_table(handle, ret) ? ret->header->enforced_page : 0;

	if (!page)
		return false;
	ret->header = bpf_map_lookup_elem(ret->pages, &page);
	return ret->header;
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* For input that a sandbox chooses freely: one round would let a flipped top bit be cancelled. */
static __always_inline __u64 mix_well(__u64 hash, __u64 value)
{
	return mix(mix(hash, value), 0);
}

/* Proves to the verifier, in all 64 bits, that a verdict is 0 or an errno. */
static __always_inline long proven_errno(int verdict)
{
	long wide = verdict;

	barrier_var(wide);
	if (wide > 0)
		return -EPERM;
	barrier_var(wide);
	return wide < -4095 ? -EPERM : wide;
}

static __always_inline int hook_result(int verdict)
{
	return (int)proven_errno(verdict);
}
