/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The way to a dentry's rights: its folder's finding from the cache, then one step. */
#pragma once

#include "fs/folders.h"

#define QUICK_DEPTH 24
#define QUICK_OVERFLOWS 4
/* A rename in progress on another CPU is waited out by trying again. */
#define LOCATE_ATTEMPTS (1 << 20)
#define WALK_ATTEMPTS 256

struct locating {
	struct search search;
	struct dentry *leaf;
	struct dentry *at;
	__u64 fingerprint;
	__u32 torn;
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
	repeat(1 << 16, fingerprint_ancestor, locating);
	return locating->fingerprint;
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
	const int result = walk_to(search, address_of(folder));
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

static __always_inline bool recall(struct search *search, __u64 fingerprint, __u32 page,
				   const struct settings *shared)
{
	const __u64 key = fingerprint + page;
	const volatile struct cache_entry *entry = cache_slot(key, shared);

	return entry && cache_read(entry, key, &search->path_rights);
}

/* Whether no overflow table restricts anything that is wanted, in the folder or beneath it. */
static __always_inline bool overflows_are_idle(struct search *search, __u64 fingerprint,
					       const struct table_header *header,
					       const struct settings *shared)
{
	const struct path_rights *overflow = &search->path_rights;
	const __u32 watched = search->wanted & OVERFLOW_RIGHTS;

	if (header->enforced_page || search->wanted == RIGHT_ALL)
		return false;
#pragma nounroll
	for (__u32 number = 0; number < QUICK_OVERFLOWS; number++) {
		if (!recall(search, fingerprint, header->overflow_pages[number], shared) ||
		    ((overflow->cursor.as_folder | overflow->cursor.varies | overflow->unknown) &
		     watched))
			return false;
		if (number + 1 == header->overflow_count)
			return true;
	}
	return false;
}

/* A fingerprint taken during a rename equals none that was stored, so it needs no check. */
static __always_inline bool recall_folder(struct search *search, const struct dentry *folder,
					  const struct inode *inode,
					  const struct table_header *header)
{
	const struct settings *shared = get_settings();

	if (!shared)
		return false;
	search->serial = header->serial;
	__u64 fingerprint = fingerprint_folder(folder, inode, shared, search->serial);
#pragma unroll
	for (int depth = 0; depth < QUICK_DEPTH; depth++) {
		const struct dentry *parent = folder->d_parent;

		if (parent == folder)
			break;
		if (depth == QUICK_DEPTH - 1)
			return false;
		fingerprint = print_name(fingerprint, folder, sequence_of(folder));
		folder = parent;
	}
	return (!header->overflow_count ||
		overflows_are_idle(search, fingerprint, header, shared)) &&
	       recall(search, fingerprint, 0, shared);
}

/* Where a short name lies in the dentry itself, or NULL on a kernel that is not known to do so. */
static __always_inline const unsigned char *short_name_of(const struct dentry *dentry)
{
	const struct dentry___short_union *newer = (const void *)dentry;

	if (bpf_core_field_exists(newer->d_shortname.string))
		return newer->d_shortname.string;
	if (bpf_core_field_exists(dentry->d_iname))
		return dentry->d_iname;
	return NULL;
}

/* Whether the name's first byte shows that it has its folder's rights. For most names it does. */
static __always_inline bool has_plain_name(const struct dentry *leaf, const struct cursor *folder)
{
	const unsigned char *name = leaf->d_name.name;
	const unsigned char *short_name = short_name_of(leaf);
	__u8 initial;

	/* A short name can be read without a call. */
	if (short_name && pointer_bits(name) == pointer_bits(short_name)) {
		__u32 byte = short_name[0];

		/* The verifier lets no one instruction load from both a dentry and the stack. */
		barrier_var(byte);
		return folder->plain_initials & INITIAL_BIT(byte);
	}
	return !copy_name(&initial, 1, name) && (folder->plain_initials & INITIAL_BIT(initial));
}

/*
 * The usual case in one pass: a cached folder, no overflow table that matters and no rename.
 * Inlined, its variables would stay on the stack beneath the walk, which needs nearly all of it.
 */
static __noinline __attribute__((unused)) bool locate_quickly(struct search *search,
							      const struct dentry *leaf)
{
	const __u32 sequence = sequence_of(leaf);
	const struct dentry *folder = leaf->d_parent;
	struct path_rights *path_rights = &search->path_rights;
	struct table table;

	if ((sequence & 1) || folder == leaf || !open_table(search->handle, &table))
		return false;
	const struct inode *inode = folder->d_inode;
	if (!recall_folder(search, folder, inode, table.header))
		return false;
	path_rights->shared = 0;
	if (path_rights->cursor.varies & search->wanted) {
		if (path_rights->opaque || (path_rights->cursor.as_folder & RIGHT_SHARED) ||
		    !is_set(inode) || (inode->i_flags & S_CASEFOLD))
			return false;
		/* Any name can be a waypoint. A move asks for that too, and compares states. */
		if ((search->wanted & RIGHT_WAYPOINT) ||
		    !has_plain_name(leaf, &path_rights->cursor))
			return !step_to(search, address_of(leaf->d_name.name), leaf->d_name.len,
					0) &&
			       sequence_of(leaf) == sequence;
	}
	path_rights->cursor.as_file = path_rights->cursor.as_folder;
	return sequence_of(leaf) == sequence;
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
