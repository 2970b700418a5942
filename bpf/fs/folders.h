/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The cache of folders' findings.
 *
 * No hook runs after a rename, so it is never invalidated. Instead an entry is valid only for a
 * fingerprint of the folder and of every ancestor as it is now; renaming one changes its d_seq.
 * quick.h keeps further entries here, which are cheaper to check.
 */
#pragma once

#include "fs/locate.h"

#ifndef CACHE_ENTRIES
#define CACHE_ENTRIES 16384
#endif

#define FINGERPRINT_DEPTH 65535

struct cache_entry {
	__u64 seal; /* covers the finding too, so a torn entry is a miss */
	__u64 path_rights[3];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, CACHE_ENTRIES);
	__type(key, __u32);
	__type(value, struct cache_entry);
} folders MAP;

static __always_inline __u32 sequence_of(const struct dentry *dentry)
{
	return *(const volatile __u32 *)&dentry->d_seq.seqcount.sequence;
}

/*
 * Tells the folder from an earlier one at the same address. That does for its ancestors as well,
 * since it keeps them in memory.
 */
static __always_inline __u64 fingerprint_folder(const struct dentry *folder,
						const struct inode *inode,
						const struct settings *shared, __u64 table_serial)
{
	const __u64 place =
		mix(mix(shared->secret + shared->epoch + table_serial, pointer_bits(folder->d_sb)),
		    pointer_bits(folder));

	return is_set(inode) ? mix(place + inode->i_generation, inode->i_ino) : place;
}

/* The name's hash covers a dentry that was dropped, and looked up again after a rename. */
static __always_inline __u64 print_name(__u64 fingerprint, const struct dentry *dentry,
					__u32 sequence)
{
	return mix(fingerprint, (__u64)dentry->d_name.hash << 32 | sequence);
}

static __always_inline __u64 seal_of(__u64 key, const __u64 path_rights[3])
{
	return mix(mix(mix(key, path_rights[0]), path_rights[1]), path_rights[2]);
}

static __always_inline volatile struct cache_entry *cache_slot(__u64 key,
							       const struct settings *shared)
{
	const __u32 index = key & shared->cache_mask & (CACHE_ENTRIES - 1);

	return bpf_map_lookup_elem(&folders, &index);
}

/* Overwrites `ret` on a miss too. */
static __always_inline bool cache_read(const volatile struct cache_entry *entry, __u64 key,
				       struct path_rights *ret)
{
	__u64 *words = (__u64 *)ret;

	for (int i = 0; i < 3; i++)
		words[i] = entry->path_rights[i];
	return entry->seal == seal_of(key, words);
}

static __always_inline void cache_write(volatile struct cache_entry *entry, __u64 key,
					const struct path_rights *path_rights)
{
	const __u64 *words = (const __u64 *)path_rights;

	for (int i = 0; i < 3; i++)
		entry->path_rights[i] = words[i];
	entry->seal = seal_of(key, words);
}

static __always_inline bool recall(struct search *search, __u64 fingerprint, __u32 page,
				   const struct settings *shared)
{
	const __u64 key = fingerprint + page;
	const volatile struct cache_entry *entry = cache_slot(key, shared);

	return entry && cache_read(entry, key, &search->path_rights);
}
