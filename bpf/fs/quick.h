/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The usual case in one pass: a cached folder, no overflow table that matters and no rename.
 *
 * A quick entry is valid for the address of a folder's dentry in one generation, so reading it
 * costs the same at any depth. It is made from the entries that a fingerprint finds.
 */
#pragma once

#include "fs/folders.h"
#include "fs/generation.h"
#include "fs/names.h"

#define QUICK_OVERFLOWS 4

struct ancestors {
	const struct dentry *at;
	__u64 fingerprint;
	__u64 locked; /* not 0 if a parent is */
};

static long print_ancestor(__u32 index, void *context)
{
	struct ancestors *ancestors = context;
	const struct dentry *dentry = ancestors->at;
	const __u32 sequence = sequence_of(dentry);
	const struct dentry *parent = dentry->d_parent;

	if (parent == dentry)
		return 1;
	ancestors->fingerprint = print_name(ancestors->fingerprint, dentry, sequence);
	ancestors->at = parent;
	return 0;
}

static long print_ancestor_and_lock(__u32 index, void *context)
{
	struct ancestors *ancestors = context;

	if (print_ancestor(index, ancestors))
		return 1;
	const struct inode *inode = ancestors->at->d_inode;
	ancestors->locked |= !is_set(inode) || IS_WRITE_LOCKED(inode, READ_DIRECTLY);
	return 0;
}

/* The rights that overflow tables restrict in the folder or beneath it, or -ENOENT. */
static __always_inline int recall_overflows(struct search *search, __u64 fingerprint,
					    const struct table_header *header,
					    const struct settings *shared)
{
	const struct path_rights *overflow = &search->path_rights;
	__u32 rights = 0;

	if (!header->overflow_count)
		return 0;
#pragma nounroll
	for (__u32 number = 0; number < QUICK_OVERFLOWS; number++) {
		if (!recall(search, fingerprint, header->overflow_pages[number], shared))
			break;
		rights |= overflow->cursor.as_folder | overflow->cursor.varies | overflow->unknown;
		/* A move asks for every right, and compares the overflow tables' states too. */
		if (number + 1 == header->overflow_count)
			return (int)(rights & OVERFLOW_RIGHTS) | RIGHT_SOCKET;
	}
	return -ENOENT;
}

static __always_inline __u64 quick_place(const struct search *search, const struct dentry *folder)
{
	return mix(search->serial, pointer_bits(folder));
}

/*
 * Finds the folder by its fingerprint, and makes its quick entry if nothing above it is moving.
 * A fingerprint taken during a rename equals none that was stored, so it needs no check.
 */
static __noinline __attribute__((unused)) bool
recall_by_fingerprint(struct search *search, const struct dentry *folder,
		      const struct table_header *header)
{
	const struct settings *shared = get_settings();
	const __u64 generation = folder_generation;

	if (!shared || header->enforced_page)
		return false;
	order_loads();
	const __u64 seed = fingerprint_folder(folder, folder->d_inode, shared, search->serial);
	struct ancestors ancestors = { folder, seed, opaque(0) };
	__u64 at_rest = 0;

	if (generation_covers(generation, folder->d_sb)) {
		repeat(FINGERPRINT_DEPTH, print_ancestor_and_lock, &ancestors);
		if (!ancestors.locked &&
		    pointer_bits(ancestors.at) == pointer_bits(folder->d_sb->s_root))
			at_rest = ancestors.fingerprint;
		order_loads();
		ancestors = (struct ancestors){ folder, seed, opaque(0) };
	}
	repeat(FINGERPRINT_DEPTH, print_ancestor, &ancestors);
	const int in_overflows = recall_overflows(search, ancestors.fingerprint, header, shared);
	if (in_overflows < 0 || !recall(search, ancestors.fingerprint, 0, shared))
		return false;
	search->path_rights.in_overflows = in_overflows;

	const __u64 place = quick_place(search, folder);
	volatile struct cache_entry *entry = cache_slot(place, shared);
	if (entry && at_rest == ancestors.fingerprint)
		cache_write(entry, mix(place, generation), &search->path_rights);
	return true;
}

static __always_inline bool recall_by_generation(struct search *search, const struct dentry *folder)
{
	const struct settings *shared = get_settings();
	const __u64 place = quick_place(search, folder);
	const volatile struct cache_entry *entry = shared ? cache_slot(place, shared) : NULL;

	return entry && cache_read(entry, mix(place, folder_generation), &search->path_rights);
}

/* Takes a folder's finding to that of an entry whose name may matter. */
static __always_inline bool step_quickly(struct search *search, const struct dentry *leaf,
					 const struct dentry *folder)
{
	struct path_rights *path_rights = &search->path_rights;
	const struct inode *inode = folder->d_inode;

	if (path_rights->filesystem || (path_rights->cursor.as_folder & RIGHT_SHARED) ||
	    !is_set(inode) || (inode->i_flags & S_CASEFOLD))
		return false;
	/* Any name can be a waypoint. A move asks for that too, and compares states. */
	const __u64 prefix = search->wanted & RIGHT_WAYPOINT ? 0 : prefix_of(leaf);
	if (prefix && has_plain_initial(&path_rights->cursor, prefix, search->wanted)) {
		path_rights->cursor.as_file = path_rights->cursor.as_folder;
		return true;
	}
	return (prefix && step_by_prefix(search, prefix, leaf->d_name.len)) ||
	       !step_to(search, address_of(leaf->d_name.name), leaf->d_name.len, 0);
}

/* Inlined, its variables would stay on the stack beneath the walk, which needs nearly all of it. */
static __noinline __attribute__((unused)) bool locate_quickly(struct search *search,
							      const struct dentry *leaf)
{
	const __u32 sequence = sequence_of(leaf);
	const struct dentry *folder = leaf->d_parent;
	struct path_rights *path_rights = &search->path_rights;
	struct table table;

	if ((sequence & 1) || folder == leaf || !open_table(search->handle, &table))
		return false;
	search->serial = table.header->serial;
	if ((!recall_by_generation(search, folder) &&
	     !recall_by_fingerprint(search, folder, table.header)) ||
	    (path_rights->in_overflows & search->wanted))
		return false;
	path_rights->in_overflows = 0;
	if (!(path_rights->cursor.varies & search->wanted))
		path_rights->cursor.as_file = path_rights->cursor.as_folder;
	else if (!step_quickly(search, leaf, folder))
		return false;
	return sequence_of(leaf) == sequence;
}
