/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What every program needs: the matcher, and ways to keep the verifiers of all kernels content. */
#pragma once

#include "maps.h"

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
static __always_inline bool open_hard_table(__u32 handle, struct table *ret)
{
	const __u32 page = open_table(handle, ret) ? ret->header->hard_page : 0;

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

/*
 * Also the only sound test of a hook's argument for NULL: the verifier takes those to be set, and
 * would cut the other branch out. It lets a pointer become a number by way of memory...
 */
static __always_inline address_t address_of(const void *pointer)
{
	address_t address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

/* ...or, for less, as its distance from another pointer. */
static __always_inline __u64 pointer_bits(const void *pointer)
{
	__u64 bits = (__u64)pointer - (__u64)&unknown_zero;

	barrier_var(bits);
	return bits;
}

/* Proves to the verifier that a hook returns 0 or an errno. */
static __always_inline int hook_result(int verdict)
{
	long wide = verdict;

	barrier_var(wide);
	if (wide > 0)
		return -EPERM;
	barrier_var(wide);
	return wide < -4095 ? -EPERM : (int)wide;
}
