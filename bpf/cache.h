/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The quick way to a dentry's rights: its folder's finding from a cache, then one step.
 *
 * No hook runs after a rename, so the cache is never invalidated. Instead an entry is valid only
 * for a fingerprint of every ancestor as it is now; renaming any of them changes its d_seq.
 */
#pragma once

#include "locate.h"

#ifndef CACHE_ENTRIES
#define CACHE_ENTRIES 8192
#endif
/* A rename in progress on another CPU is waited out by trying again. */
#define LOCATE_ATTEMPTS (1 << 20)
#define WALK_ATTEMPTS 256

struct cache_entry {
	__u64 seal; /* covers the finding too, so a torn entry is a miss */
	__u64 finding[3];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, CACHE_ENTRIES);
	__type(key, __u32);
	__type(value, struct cache_entry);
} folders MAP;

struct locating {
	struct search search;
	struct dentry *leaf;
	struct dentry *at;
	__u64 print;
	__u32 torn;
	__u16 walks;
	__u16 found;
};

static __always_inline __u32 sequence_of(const struct dentry *dentry)
{
	return *(const volatile __u32 *)&dentry->d_seq.seqcount.sequence;
}

/* The hash and generation tell a dentry from an earlier one at the same address. */
static long print_ancestor(__u32 index, void *context)
{
	struct locating *locating = context;
	struct dentry *dentry = locating->at;
	const __u32 sequence = sequence_of(dentry);
	struct dentry *parent = dentry->d_parent;
	const __u64 identity = (__u64)dentry->d_name.hash << 32 | INODE_FIELD(dentry, i_generation);

	locating->torn |= sequence;
	locating->print = mix(mix(locating->print + sequence, pointer_bits(dentry)), identity);
	locating->at = parent;
	return parent == dentry ? 1 : 0;
}

static __always_inline __u64 print_ancestors(struct locating *locating, struct dentry *folder,
					     __u64 seed)
{
	locating->at = folder;
	locating->print = seed;
	repeat(1 << 16, print_ancestor, locating);
	return locating->print;
}

static __always_inline __u64 seal_of(__u64 key, const __u64 finding[3])
{
	return mix(mix(mix(key, finding[0]), finding[1]), finding[2]);
}

static __always_inline int find_folder(struct locating *locating, struct dentry *folder,
				       const struct settings *shared)
{
	struct search *search = &locating->search;
	__u64 *finding = (__u64 *)&search->finding;
	const __u64 seed = mix(shared->secret + shared->epoch, folder->d_sb->s_dev);
	const __u64 print = print_ancestors(locating, folder, seed);
	const __u64 key = mix(print, search->serial + search->page);
	const __u32 index = key & shared->cache_mask & (CACHE_ENTRIES - 1);
	volatile struct cache_entry *entry = bpf_map_lookup_elem(&folders, &index);

	if (!entry || (locating->torn & 1))
		return -EAGAIN;
	for (int i = 0; i < 3; i++)
		finding[i] = entry->finding[i];
	if (entry->seal == seal_of(key, finding))
		return 0;

	const __u32 wanted = search->wanted;
	search->wanted = RIGHT_ALL;
	const int result = walk_to(search, address_of(folder));
	search->wanted = wanted;
	locating->walks++;
	if (result || print_ancestors(locating, folder, seed) != print)
		return -EAGAIN;
	if (search->finding.fleeting)
		return 0;
	for (int i = 0; i < 3; i++)
		entry->finding[i] = finding[i];
	entry->seal = seal_of(key, finding);
	return 0;
}

static __always_inline int try_locating(struct locating *locating, __u32 sequence)
{
	struct search *search = &locating->search;
	const struct settings *shared = get_settings();
	struct dentry *leaf = locating->leaf;
	struct dentry *folder = leaf->d_parent;
	struct table table;

	if (!shared || !open_table(search->handle, &table)) {
		doubt_everything(&search->finding, CAUSE_EXPIRED);
		search->page = search->annexes.count = 0;
		return 0;
	}
	const __u32 annex = search->annexes.count;

	search->serial = table.header->serial;
	search->page = annex < table.header->annex_count
			       ? table.header->annex_pages[annex % TABLE_ANNEXES]
			       : 0;
	if (folder == leaf) {
		locating->walks++;
		return walk_to(search, address_of(leaf));
	}
	locating->torn = sequence;
	if (find_folder(locating, folder, shared) ||
	    step_to(search, (address_t)leaf->d_name.name, leaf->d_name.len,
		    INODE_FIELD(folder, i_flags)))
		return -EAGAIN;
	if (search->finding.shared)
		claim_shared_entry(search, address_of(leaf->d_inode));
	return sequence_of(leaf) == sequence ? 0 : -EAGAIN;
}

static long attempt_locating(__u32 index, void *context)
{
	struct locating *locating = context;

	struct search *search = &locating->search;
	const __u32 sequence = sequence_of(locating->leaf);

	locating->found = try_locating(locating, sequence) == 0;
	if (locating->found && (search->page | search->annexes.count))
		locating->found =
			join_annexes(search, mix(locating->print + sequence, search->serial));
	return locating->found || locating->walks >= WALK_ATTEMPTS ? 1 : 0;
}

/* Leaves the dentry's finding in locating->search. */
static __always_inline void locate(struct locating *locating, __u32 handle, struct dentry *dentry,
				   __u32 wanted)
{
	*locating = (struct locating){
		.search = { .handle = handle, .wanted = wanted, .annexes.count = opaque(0) },
		.leaf = dentry,
		.at = dentry,
		.walks = opaque(0),
	};
	repeat(LOCATE_ATTEMPTS, attempt_locating, locating);
	if (!locating->found)
		doubt_everything(&locating->search.finding, CAUSE_UNSTABLE);
}
