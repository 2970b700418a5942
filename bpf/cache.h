/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The way to a dentry's rights: its folder's finding from the cache, then one step. */
#pragma once

#include "folders.h"

#define QUICK_DEPTH 24
#define QUICK_ANNEXES 4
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
	if (parent == dentry)
		return 1;
	locating->print = print_name(locating->print, dentry, sequence);
	locating->at = parent;
	return 0;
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
	const __u64 seed = print_folder(folder, folder->d_inode, shared, search->serial);
	const __u64 print = print_ancestors(locating, folder, seed);
	const __u64 key = print + search->page;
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
	    step_to(search, address_of(leaf->d_name.name), leaf->d_name.len,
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

static __always_inline bool recall(struct search *search, __u64 print, __u32 page,
				   const struct settings *shared)
{
	const __u64 key = print + page;
	const volatile struct cache_entry *entry = cache_slot(key, shared);

	return entry && cache_read(entry, key, &search->finding);
}

/* Whether no annex restricts anything that is wanted, in the folder or beneath it. */
static __always_inline bool annexes_are_idle(struct search *search, __u64 print,
					     const struct table_header *header,
					     const struct settings *shared)
{
	const struct finding *annex = &search->finding;
	const __u32 watched = search->wanted & ANNEX_RIGHTS;

	if (header->hard_page || search->wanted == RIGHT_ALL)
		return false;
#pragma nounroll
	for (__u32 number = 0; number < QUICK_ANNEXES; number++) {
		if (!recall(search, print, header->annex_pages[number], shared) ||
		    ((annex->cursor.as_folder | annex->cursor.varies | annex->doubt) & watched))
			return false;
		if (number + 1 == header->annex_count)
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
	__u64 print = print_folder(folder, inode, shared, search->serial);
#pragma unroll
	for (int depth = 0; depth < QUICK_DEPTH; depth++) {
		const struct dentry *parent = folder->d_parent;

		if (parent == folder)
			break;
		if (depth == QUICK_DEPTH - 1)
			return false;
		print = print_name(print, folder, sequence_of(folder));
		folder = parent;
	}
	return (!header->annex_count || annexes_are_idle(search, print, header, shared)) &&
	       recall(search, print, 0, shared);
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
 * The usual case in one pass: a cached folder, no annex that matters and no rename. Inlined, its
 * variables would stay on the stack beneath the walk, which needs nearly all of it.
 */
static __noinline __attribute__((unused)) bool locate_quickly(struct search *search,
							      const struct dentry *leaf)
{
	const __u32 sequence = sequence_of(leaf);
	const struct dentry *folder = leaf->d_parent;
	struct finding *finding = &search->finding;
	struct table table;

	if ((sequence & 1) || folder == leaf || !open_table(search->handle, &table))
		return false;
	const struct inode *inode = folder->d_inode;
	if (!recall_folder(search, folder, inode, table.header))
		return false;
	finding->shared = 0;
	if (finding->cursor.varies & search->wanted) {
		if (finding->opaque || (finding->cursor.as_folder & RIGHT_SHARED) ||
		    !is_set(inode) || (inode->i_flags & S_CASEFOLD))
			return false;
		/* Any name can be a waypoint. A move asks for that too, and compares states. */
		if ((search->wanted & RIGHT_WAYPOINT) || !has_plain_name(leaf, &finding->cursor))
			return !step_to(search, address_of(leaf->d_name.name), leaf->d_name.len,
					0) &&
			       sequence_of(leaf) == sequence;
	}
	finding->cursor.as_file = finding->cursor.as_folder;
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
		locating->search.finding.cursor.annexes = 0;
		return;
	}
	*locating = (struct locating){
		.search = { .handle = handle, .wanted = wanted, .annexes.count = opaque(0) },
		.leaf = dentry,
		.at = dentry,
		.walks = opaque(0),
	};
	repeat(LOCATE_ATTEMPTS, attempt_locating, locating);
	locating->search.finding.cursor.annexes = locating->search.annexes.hash;
	if (!locating->found)
		doubt_everything(&locating->search.finding, CAUSE_UNSTABLE);
}
