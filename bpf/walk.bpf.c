// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The uncached way to a dentry's rights: from its filesystem's root down, one name at a time. */
#include "locate.h"
#include "marks.h"

#define OWNED (RIGHT_READ | RIGHT_WRITE)
#define CLIMB_MAX (1 << 16)
#define MOUNT_COPIES_MAX (1 << 16)

static __always_inline void stop_here(struct finding *finding, __u8 cause)
{
	finding->doubt |= finding->cursor.varies;
	finding->cursor.varies = 0;
	finding->cursor.as_file = finding->cursor.as_folder;
	if (finding->doubt && !finding->cause)
		finding->cause = cause;
}

static __always_inline bool reopen_table(const struct search *search, struct table *ret)
{
	const __u32 page = search->page;

	if (!open_table(search->handle, ret) || ret->header->serial != search->serial)
		return false;
	if (page)
		ret->header = bpf_map_lookup_elem(ret->pages, &page);
	return ret->header;
}

static __always_inline void keep_if_hard(struct search *search, const struct table_header *annex)
{
	const struct finding *finding = &search->finding;
	struct annex_sum *sum = &search->annexes;
	/* Another layer's list of programs is nothing to a table that has none. */
	const __u32 added = (finding->forced & OWNED) | (~annex->exec_need & RIGHT_EXEC);

	if (annex->hard_page)
		sum->hard = (struct hard_finding){
			.as_folder = finding->cursor.as_folder | sum->as_folder | added,
			.as_file = finding->cursor.as_file | sum->as_file | added,
			.doubt = finding->doubt | sum->doubt,
			.cause = finding->cause ?: CAUSE_OPAQUE_NAMES,
			.found = 1,
			.place = sum->hash,
		};
}

__noinline int join_annexes(struct search *search, __u32 moment)
{
	if (!search)
		return 0;
	struct finding *finding = &search->finding;
	struct table table;

	/* Each part may restrict a different name, so all must have seen the same one. */
	if ((search->annexes.count && search->moment != moment) || !reopen_table(search, &table)) {
		search->annexes = (struct annex_sum){ 0 };
		return 0;
	}
	search->moment = moment;
	if (search->page) {
		annex_sum_add(&search->annexes, &finding->cursor, finding->doubt);
		keep_if_hard(search, table.header);
		return 0;
	}
	annex_sum_apply(&search->annexes, &finding->cursor);
	finding->doubt |= search->annexes.doubt;
	if (finding->doubt && !finding->cause)
		finding->cause = CAUSE_OPAQUE_NAMES;
	return 1;
}

__noinline int step_to(struct search *search, address_t name, __u32 length, __u32 folder_flags)
{
	struct table table;

	if (!search)
		return -EAGAIN;
	struct finding *finding = &search->finding;
	finding->shared = 0;
	if (!(finding->cursor.varies & search->wanted)) {
		finding->cursor.as_file = finding->cursor.as_folder;
		return 0;
	}
	if (finding->opaque || (folder_flags & S_CASEFOLD)) {
		stop_here(finding, CAUSE_OPAQUE_NAMES);
		return 0;
	}
	if (!reopen_table(search, &table))
		return -EAGAIN;
	finding->shared = (finding->cursor.as_folder & RIGHT_SHARED) != 0;
	return match_name(&table, &finding->cursor, (const char *)name, length) ? -EAGAIN : 0;
}

/* A name that does not exist yet is about to be the sandbox's own. */
__noinline int claim_shared_entry(struct search *search, address_t inode)
{
	if (!search)
		return 0;
	if (!inode || owns_inode(inode, search->handle))
		search->finding.forced |= OWNED;
	else
		search->finding.fleeting = 1; /* its mark may be on its way */
	return 0;
}

static __always_inline bool is_alive(__u32 device, __u64 serial)
{
	const __u64 *current = bpf_map_lookup_elem(&filesystems, &device);

	return current && *current == serial;
}

static __always_inline bool find_root(const struct table *table, struct search *search,
				      __u32 device, __u64 magic)
{
	const struct table_filesystem *known = find_filesystem(table, device);
	const struct mark_key own = { .device = device, .kind = MARK_FILESYSTEM };
	struct finding *finding = &search->finding;

	if (known && is_alive(device, known->serial)) {
		finding->cursor = known->root;
		finding->opaque = known->flags & FILESYSTEM_OPAQUE;
	} else if (has_mark(&own, search->handle)) {
		finding->forced = OWNED;
	} else if (magic == PROC_SUPER_MAGIC) {
		finding->cursor = table->header->proc;
	} else if (magic == SYSFS_MAGIC) {
		finding->cursor = table->header->sys;
	} else if (magic == MQUEUE_MAGIC) {
		finding->cursor = table->header->mqueue;
	} else {
		return false;
	}
	return true;
}

/* Sets the finding to that of the filesystem's root. -ENODEV if the table does not know it. */
__noinline int start_at(struct search *search, address_t filesystem)
{
	const __u64 magic = BPF_CORE_READ(AS(super_block, filesystem), s_magic);
	const __u32 device = BPF_CORE_READ(AS(super_block, filesystem), s_dev);
	struct table table;

	if (!search || !reopen_table(search, &table))
		return -EAGAIN;
	search->finding = (struct finding){ 0 };
	const bool found = find_root(&table, search, device, magic);

	/* Whatever the rules say. A sandbox's own /proc entries are let through later. */
	if (magic == BPF_FS_MAGIC)
		search->finding.forced = RIGHT_DENY;
	else if (magic == CGROUP2_SUPER_MAGIC || magic == CGROUP_SUPER_MAGIC ||
		 magic == PROC_SUPER_MAGIC)
		search->finding.forced = RIGHT_PROTECT;
	else
		return found ? 0 : -ENODEV;
	search->finding.cause = CAUSE_KERNEL_FILES;
	return 0;
}

static long pass_newer_mount(__u32 index, void *context)
{
	address_t *mount = context;
	const address_t older =
		(address_t)BPF_CORE_READ(AS(mount___chained, *mount), mnt_next_for_sb);

	if (!older)
		return 1;
	*mount = older;
	return 0;
}

/* The others are copies of it, in other places or namespaces. 0 on a kernel that lists neither. */
static __always_inline address_t oldest_mount(address_t filesystem)
{
	if (bpf_core_field_exists(AS(mount___chained, 0)->mnt_next_for_sb) &&
	    bpf_core_field_exists(AS(super_block___chained, 0)->s_mounts)) {
		address_t mount =
			(address_t)BPF_CORE_READ(AS(super_block___chained, filesystem), s_mounts);

		repeat(MOUNT_COPIES_MAX, pass_newer_mount, &mount);
		return mount;
	}
	if (bpf_core_field_exists(AS(mount, 0)->mnt_instance) &&
	    bpf_core_field_exists(AS(super_block, 0)->s_mounts.next))
		return (address_t)CONTAINER_OF(
			BPF_CORE_READ(AS(super_block, filesystem), s_mounts.next), mount,
			mnt_instance);
	return 0;
}

/*
 * A filesystem that the host has only just mounted is judged as the folder it covers, so that
 * nothing waits for the daemon. Returns that folder's dentry, or 0.
 */
static __always_inline address_t covered_folder(const struct super_block *filesystem)
{
	const __u64 magic = BPF_CORE_READ(filesystem, s_magic);
	const struct settings *shared = get_settings();

	if (!shared)
		return 0;
	if (magic != TMPFS_MAGIC && magic != EXT4_SUPER_MAGIC && magic != BTRFS_SUPER_MAGIC &&
	    magic != XFS_SUPER_MAGIC && magic != OVERLAYFS_SUPER_MAGIC && magic != V9FS_MAGIC &&
	    magic != RAMFS_MAGIC && magic != SQUASHFS_MAGIC)
		return 0;
	const struct mount *first = AS(mount, oldest_mount((address_t)filesystem));
	if (!first || BPF_CORE_READ(first, mnt.mnt_root) != BPF_CORE_READ(filesystem, s_root) ||
	    BPF_CORE_READ(first, mnt_ns, ns.inum) != shared->mount_namespace)
		return 0;
	return (address_t)BPF_CORE_READ(first, mnt_mountpoint);
}

struct climb {
	address_t at;
	__u64 print; /* changes whenever a dentry on the way is renamed */
	__u32 steps;
	__u32 torn;
};

static long climb_once(__u32 index, void *context)
{
	struct climb *climb = context;
	const struct dentry *dentry = AS(dentry, climb->at);
	const __u32 sequence = BPF_CORE_READ(dentry, d_seq.seqcount.sequence);
	const address_t parent = (address_t)BPF_CORE_READ(dentry, d_parent);

	climb->torn |= sequence & 1;
	climb->print = mix(mix(climb->print, climb->at), sequence);
	if (parent == climb->at)
		return 1;
	climb->at = parent;
	climb->steps++;
	return 0;
}

__noinline int climb_from(struct climb *climb, address_t dentry, __u32 steps)
{
	if (!climb)
		return 0;
	struct climb local = { dentry, opaque(0), opaque(0), opaque(0) };
	repeat(steps, climb_once, &local);
	*climb = local;
	return 0;
}

struct descent {
	struct search *search;
	address_t leaf;
	struct climb scratch;
	__u32 depth;
	int result;
};

/* Climbing anew for each name needs no memory, which a preemptible program could fail to get. */
static long descend_once(__u32 index, void *context)
{
	struct descent *descent = context;
	struct search *search = descent->search;

	if (index >= LIMIT_PATH_DEPTH)
		stop_here(&search->finding, CAUSE_TOO_DEEP);
	climb_from(&descent->scratch, descent->leaf, descent->depth - 1 - index);
	const struct dentry *dentry = AS(dentry, descent->scratch.at);
	const bool settled = !search->finding.cursor.varies;

	descent->result = step_to(search, (address_t)BPF_CORE_READ(dentry, d_name.name),
				  BPF_CORE_READ(dentry, d_name.len),
				  BPF_CORE_READ(dentry, d_parent, d_inode, i_flags));
	if (search->finding.shared)
		claim_shared_entry(search, (address_t)BPF_CORE_READ(dentry, d_inode));
	return descent->result || settled ? 1 : 0;
}

/* Takes the finding from the root of the dentry's filesystem down to the dentry. */
static __always_inline int descend(struct search *search, address_t dentry)
{
	struct descent descent = { .search = search, .leaf = dentry, .result = (int)opaque(0) };

	climb_from(&descent.scratch, dentry, CLIMB_MAX);
	const __u64 print = descent.scratch.print;
	if (descent.scratch.torn)
		return -EAGAIN;
	descent.depth = descent.scratch.steps;
	if (descent.scratch.at != (address_t)BPF_CORE_READ(AS(dentry, dentry), d_sb, s_root)) {
		stop_here(&search->finding,
			  descent.depth == CLIMB_MAX ? CAUSE_TOO_DEEP : CAUSE_OPAQUE_NAMES);
		return 0;
	}
	repeat(descent.depth, descend_once, &descent);
	climb_from(&descent.scratch, dentry, CLIMB_MAX);
	return descent.result || descent.scratch.print != print ? -EAGAIN : 0;
}

/* Pipes, memfds and namespace files have no name that a rule could match. */
static __always_inline bool is_nameless(const struct dentry *dentry,
					const struct super_block *filesystem)
{
	return (BPF_CORE_READ(filesystem, s_flags) & (SB_KERNMOUNT | SB_NOUSER)) &&
	       BPF_CORE_READ(dentry, d_parent) == dentry &&
	       BPF_CORE_READ(filesystem, s_root) != dentry;
}

__noinline int walk_to(struct search *search, address_t dentry)
{
	const struct super_block *filesystem = BPF_CORE_READ(AS(dentry, dentry), d_sb);

	if (!search)
		return -EAGAIN;
	if (is_nameless(AS(dentry, dentry), filesystem)) {
		search->finding = (struct finding){ .forced = OWNED };
		return 0;
	}
	int result = start_at(search, (address_t)filesystem);
	if (result == -ENODEV) {
		const address_t covered = covered_folder(filesystem);

		if (covered)
			result = start_at(search,
					  (address_t)BPF_CORE_READ(AS(dentry, covered), d_sb));
		if (result == 0)
			result = descend(search, covered);
		search->finding.fleeting = 1;
	}
	if (result == -ENODEV) {
		doubt_everything(&search->finding, CAUSE_UNKNOWN_FILESYSTEM);
		return 0;
	}
	return result ?: descend(search, dentry);
}
