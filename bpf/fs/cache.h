/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The way to a dentry's rights: its folder's finding from the cache, then one step. */
#pragma once

#include "fs/quick.h"

/* A rename in progress on another CPU is waited out by trying again. */
#define LOCATE_ATTEMPTS (1 << 20)
#define WALK_ATTEMPTS 256

struct locating {
	struct search search;
	struct dentry *leaf;
	struct dentry *at;
	__u64 fingerprint;
	__u16 torn;
	__u16 depth; /* of the folder that was fingerprinted last */
	__u16 walks;
	__u16 found;
};

static long fingerprint_ancestor(__u32 index, void *context)
{
	struct locating *locating = context;
	struct dentry *dentry = locating->at;
	const __u32 sequence = sequence_of(dentry);
	struct dentry *parent = dentry->d_parent;

	locating->torn |= sequence;
	if (parent == dentry)
		return 1;
	locating->fingerprint = print_name(locating->fingerprint, dentry, sequence);
	locating->at = parent;
	return 0;
}

static __always_inline __u64 fingerprint_ancestors(struct locating *locating, struct dentry *folder,
						   __u64 seed)
{
	locating->at = folder;
	locating->fingerprint = seed;
	locating->depth = repeat(FINGERPRINT_DEPTH, fingerprint_ancestor, locating);
	return locating->fingerprint;
}

/* A folder that is new to the cache mostly lies in one that is not. */
static __noinline __attribute__((unused)) int
step_from_parent(struct locating *locating, struct dentry *folder, const struct settings *shared)
{
	struct search *search = &locating->search;
	struct dentry *parent = folder->d_parent;
	const __u64 seed = fingerprint_folder(parent, parent->d_inode, shared, search->serial);
	const __u64 fingerprint = fingerprint_ancestors(locating, parent, seed);

	if (locating->depth >= LIMIT_PATH_DEPTH ||
	    !recall(search, fingerprint, search->page, shared) ||
	    step_to(search, address_of(folder->d_name.name), folder->d_name.len,
		    INODE_FIELD(parent, i_flags)))
		return -ENOENT;
	if (search->path_rights.shared)
		claim_shared_entry(search, address_of(folder->d_inode));
	return 0;
}

static __always_inline int find_folder(struct locating *locating, struct dentry *folder,
				       const struct settings *shared)
{
	struct search *search = &locating->search;
	const __u64 seed = fingerprint_folder(folder, folder->d_inode, shared, search->serial);
	const __u64 fingerprint = fingerprint_ancestors(locating, folder, seed);
	const __u64 key = fingerprint + search->page;
	volatile struct cache_entry *entry = cache_slot(key, shared);

	if (!entry || (locating->torn & 1))
		return -EAGAIN;
	if (cache_read(entry, key, &search->path_rights))
		return 0;

	const __u32 wanted = search->wanted;
	search->wanted = RIGHT_ALL;
	const int result = step_from_parent(locating, folder, shared)
				   ? walk_to(search, address_of(folder))
				   : 0;
	search->wanted = wanted;
	locating->walks++;
	if (result || fingerprint_ancestors(locating, folder, seed) != fingerprint)
		return -EAGAIN;
	if (!search->path_rights.no_cache)
		cache_write(entry, key, &search->path_rights);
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
		know_nothing(&search->path_rights, CAUSE_EXPIRED);
		search->page = search->overflows.count = 0;
		return 0;
	}
	const __u32 overflow = search->overflows.count;

	search->serial = table.header->serial;
	search->page = overflow < table.header->overflow_count
			       ? table.header->overflow_pages[overflow % TABLE_OVERFLOWS]
			       : 0;
	if (folder == leaf) {
		locating->walks++;
		return walk_to(search, address_of(leaf));
	}
	locating->torn = sequence;
	if (find_folder(locating, folder, shared) ||
	    step_to(search, address_of(leaf->d_name.name), leaf->d_name.len,
		    INODE_FIELD(folder, i_flags)))
		return -EAGAIN;
	if (search->path_rights.shared)
		claim_shared_entry(search, address_of(leaf->d_inode));
	return sequence_of(leaf) == sequence ? 0 : -EAGAIN;
}

static long attempt_locating(__u32 index, void *context)
{
	struct locating *locating = context;

	struct search *search = &locating->search;
	const __u32 sequence = sequence_of(locating->leaf);

	locating->found = try_locating(locating, sequence) == 0;
	if (locating->found && (search->page | search->overflows.count))
		locating->found = join_overflows(
			search, mix(locating->fingerprint + sequence, search->serial));
	return locating->found || locating->walks >= WALK_ATTEMPTS ? 1 : 0;
}

/* Leaves the dentry's finding in locating->search. */
static __always_inline void locate(struct locating *locating, __u32 handle, struct dentry *dentry,
				   __u32 wanted)
{
	/* Left to itself, the compiler would clear what follows `wanted` two bytes at a time. */
	locating->search = (struct search){ 0 };
	barrier();
	locating->search.handle = handle;
	locating->search.wanted = wanted;
	if (locate_quickly(&locating->search, dentry)) {
		locating->search.path_rights.cursor.overflows = 0;
		return;
	}
	*locating = (struct locating){
		.search = { .handle = handle, .wanted = wanted, .overflows.count = opaque(0) },
		.leaf = dentry,
		.at = dentry,
		.walks = opaque(0),
	};
	repeat(LOCATE_ATTEMPTS, attempt_locating, locating);
	locating->search.path_rights.cursor.overflows = locating->search.overflows.hash;
	if (!locating->found)
		know_nothing(&locating->search.path_rights, CAUSE_UNSTABLE);
}
