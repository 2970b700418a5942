/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The way to a dentry's rights: its folder's finding from the cache, then one step. */
#pragma once

#include "folders.h"

#define QUICK_DEPTH 24
/* A rename in progress on another CPU is waited out by trying again. */
#define LOCATE_ATTEMPTS (1 << 20)
#define WALK_ATTEMPTS 256

struct locating {
	struct search search;
	struct dentry *leaf;
	struct dentry *at;
	__u64 print;
	__u32 torn;
	__u16 walks;
	__u16 found;
};

static long print_ancestor(__u32 index, void *context)
{
	struct locating *locating = context;
	struct dentry *dentry = locating->at;
	const __u32 sequence = sequence_of(dentry);
	struct dentry *parent = dentry->d_parent;

	locating->torn |= sequence;
	locating->print = print_name(locating->print, dentry, sequence);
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

static __always_inline int find_folder(struct locating *locating, struct dentry *folder,
				       const struct settings *shared)
{
	struct search *search = &locating->search;
	const __u64 seed = print_folder(folder, shared);
	const __u64 print = print_ancestors(locating, folder, seed);
	const __u64 key = mix(print, search->serial + search->page);
	volatile struct cache_entry *entry = cache_slot(key, shared);

	if (!entry || (locating->torn & 1))
		return -EAGAIN;
	if (cache_read(entry, key, &search->finding))
		return 0;

	const __u32 wanted = search->wanted;
	search->wanted = RIGHT_ALL;
	const int result = walk_to(search, address_of(folder));
	search->wanted = wanted;
	locating->walks++;
	if (result || print_ancestors(locating, folder, seed) != print)
		return -EAGAIN;
	if (!search->finding.fleeting)
		cache_write(entry, key, &search->finding);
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

/* A fingerprint taken during a rename equals none that was stored, so it needs no check. */
static __always_inline bool recall_folder(struct search *search, const struct dentry *folder)
{
	const struct settings *shared = get_settings();

	if (!shared)
		return false;
	__u64 print = print_folder(folder, shared);
#pragma nounroll
	for (int depth = 0; depth < QUICK_DEPTH; depth++) {
		print = print_name(print, folder, sequence_of(folder));
		const struct dentry *parent = folder->d_parent;
		if (parent == folder)
			break;
		if (depth == QUICK_DEPTH - 1)
			return false;
		folder = parent;
	}
	const __u64 key = mix(print, search->serial);
	const volatile struct cache_entry *entry = cache_slot(key, shared);

	return entry && cache_read(entry, key, &search->finding);
}

/*
 * The usual case in one pass: a cached folder, no annex and no rename. Inlined, its variables would
 * stay on the stack beneath the walk, which needs nearly all of it.
 */
static __noinline __attribute__((unused)) bool locate_quickly(struct search *search,
							      const struct dentry *leaf)
{
	const __u32 sequence = sequence_of(leaf);
	const struct dentry *folder = leaf->d_parent;
	struct finding *finding = &search->finding;
	struct table table;

	if ((sequence & 1) || folder == leaf || !open_table(search->handle, &table) ||
	    table.header->annex_count)
		return false;
	search->serial = table.header->serial;
	if (!recall_folder(search, folder))
		return false;
	finding->shared = 0;
	if (!(finding->cursor.varies & search->wanted)) {
		finding->cursor.as_file = finding->cursor.as_folder;
		return sequence_of(leaf) == sequence;
	}
	if (finding->opaque || (finding->cursor.as_folder & RIGHT_SHARED) ||
	    (INODE_FIELD(folder, i_flags) & S_CASEFOLD))
		return false;
	const char *name = (const char *)leaf->d_name.name;
	return (match_initial(&table, &finding->cursor, name) ||
		step_to(search, (address_t)name, leaf->d_name.len, 0) == 0) &&
	       sequence_of(leaf) == sequence;
}

/* Leaves the dentry's finding in locating->search. */
static __always_inline void locate(struct locating *locating, __u32 handle, struct dentry *dentry,
				   __u32 wanted)
{
	locating->search = (struct search){ .handle = handle, .wanted = wanted };
	if (locate_quickly(&locating->search, dentry))
		return;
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
