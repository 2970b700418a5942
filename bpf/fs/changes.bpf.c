// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "fs/changes.h"

#include "core/owners.h"

#define CHANGE_QUEUE_BYTES (RING_BYTES / 8)

struct expected_folder {
	address_t parent;
	__u32 name_hash;
	__u32 handle;
};

/* By dentry. No hook tells a new folder from one that was looked up, on every filesystem. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2048);
	__type(key, address_t);
	__type(value, struct expected_folder);
} expected_folders SEC(".maps");

static __always_inline address_t folder_of(address_t dentry)
{
	return (address_t)BPF_CORE_READ(AS(dentry, dentry), d_parent, d_inode);
}

__noinline int lift_if_made(struct search *search, address_t dentry)
{
	if (!search || !owns_inode(folder_of(dentry), search->handle))
		return 0;
	/* It still holds beneath, so a new folder here must be owned too. */
	search->path_rights.cursor.varies |= RIGHT_UNLESS_MADE;
	search->path_rights.cursor.as_file &= ~RIGHT_UNLESS_MADE;
	search->path_rights.cursor.as_folder &= ~RIGHT_UNLESS_MADE;
	search->overflows.enforced.as_file &= ~RIGHT_UNLESS_MADE;
	search->overflows.enforced.as_folder &= ~RIGHT_UNLESS_MADE;
	return 0;
}

/* Two stars in a rule have no waypoints, so ownership passes down, on half the quota at most. */
static __always_inline bool inherits_owner(const struct search *search, address_t dentry)
{
	const struct account *outermost = outermost_account(search->handle);

	return may_lie_beneath(search, RIGHT_UNLESS_MADE) && outermost &&
	       outermost->owned < LIMIT_OWNED_OBJECTS / 2 &&
	       !owner_quota_cause(search->handle, 0) &&
	       owns_inode(folder_of(dentry), search->handle);
}

__noinline int expect_folder(const struct search *search, address_t dentry)
{
	if (!search)
		return 0;
	if (!(found_rights(search) & RIGHT_WAYPOINT) && !inherits_owner(search, dentry))
		return 0;
	const struct expected_folder expected = {
		.parent = folder_of(dentry),
		.name_hash = BPF_CORE_READ(AS(dentry, dentry), d_name.hash),
		.handle = search->handle,
	};
	const int cause = owner_quota_cause(search->handle, 0);
	if (!cause)
		bpf_map_update_elem(&expected_folders, &dentry, &expected, BPF_ANY);
	return cause;
}

/* A mkdir that failed leaves its entry behind, and the dentry's memory is used again. */
__noinline int own_if_expected(address_t dentry, address_t inode, __u32 handle)
{
	const struct expected_folder *expected = bpf_map_lookup_elem(&expected_folders, &dentry);

	if (!expected)
		return 0;
	if (expected->handle == handle && expected->parent == folder_of(dentry) &&
	    expected->name_hash == BPF_CORE_READ(AS(dentry, dentry), d_name.hash))
		mark_inode(inode, handle, ALREADY_ALLOWED);
	bpf_map_delete_elem(&expected_folders, &dentry);
	return 0;
}

/* Denials come first. Changes have half of the ring, and one user's have half of that. */
__noinline int may_queue_change(__u32 handle)
{
	const struct account *outermost = outermost_account(handle);
	const struct account *user = user_account(handle);
	const __u64 in_ring = bpf_ringbuf_query(&denials, BPF_RB_AVAIL_DATA);

	if (!outermost || outermost->queued_changes > CHANGE_QUEUE_BYTES)
		return false;
	if (outermost->queued_changes <= QUEUE_RESERVED_BYTES)
		return in_ring <= RING_BYTES / 4 * 3;
	return in_ring <= RING_BYTES / 2 && (!user || user->queued_changes <= RING_BYTES / 4);
}

__noinline int report_change(__u32 handle, __u32 rights, address_t dentry, address_t from)
{
	const __u32 slot = SLOT_OF(handle);
	struct change_counts *counts = bpf_map_lookup_elem(&change_counts, &slot);
	const struct report report = {
		.refusal = { .op = from ? OP_RENAME : OP_WRITE,
			     .cause = CAUSE_REPORTED,
			     .target_kind = TARGET_PATH,
			     .rights = rights },
		.target = dentry,
		.other = from,
		.handle = handle,
		.anonymous = 1,
	};

	if (!counts)
		return 0;
	if (!may_queue_change(handle) || send_record(&report) < 0)
		counts->lost = 1;
	return 0;
}
