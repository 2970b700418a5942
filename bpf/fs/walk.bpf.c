// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The uncached way to a dentry's rights: from its filesystem's root down, one name at a time. */
#include "core/nfs.h"
#include "core/owners.h"
#include "fs/locate.h"
#include "task/container.h"

#define OWNED (RIGHT_READ | RIGHT_WRITE)
#define CLIMB_MAX (1 << 16)
#define MOUNT_COPIES_MAX (1 << 16)

static __always_inline void stop_here(struct path_rights *path_rights, __u8 cause)
{
	path_rights->unknown |= path_rights->cursor.varies;
	path_rights->cursor.varies = 0;
	path_rights->cursor.as_file = path_rights->cursor.as_folder;
	if (path_rights->unknown && !path_rights->cause)
		path_rights->cause = cause;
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

static __always_inline void keep_if_enforced(struct search *search,
					     const struct table_header *overflow)
{
	const struct path_rights *path_rights = &search->path_rights;
	struct overflow_sum *sum = &search->overflows;
	/* Another layer's list of programs is nothing to a table that has none. */
	const __u32 added = (path_rights->forced & OWNED) | (~overflow->exec_need & RIGHT_EXEC);

	if (overflow->enforced_page)
		sum->enforced = (struct enforced_rights){
			.as_folder = path_rights->cursor.as_folder | sum->as_folder | added,
			.as_file = path_rights->cursor.as_file | sum->as_file | added,
			.unknown = path_rights->unknown | sum->unknown,
			.cause = path_rights->cause ?: CAUSE_OPAQUE_NAMES,
			.found = 1,
			.place = sum->hash,
		};
}

__noinline int join_overflows(struct search *search, __u32 fingerprint)
{
	if (!search)
		return 0;
	struct path_rights *path_rights = &search->path_rights;
	struct table table;

	/* Each part may restrict a different name, so all must have seen the same one. */
	if ((search->overflows.count && search->fingerprint != fingerprint) ||
	    !reopen_table(search, &table)) {
		search->overflows = (struct overflow_sum){ 0 };
		return 0;
	}
	search->fingerprint = fingerprint;
	if (search->page) {
		overflow_sum_add(&search->overflows, &path_rights->cursor, path_rights->unknown);
		keep_if_enforced(search, table.header);
		return 0;
	}
	overflow_sum_apply(&search->overflows, &path_rights->cursor);
	path_rights->unknown |= search->overflows.unknown;
	if (path_rights->unknown && !path_rights->cause)
		path_rights->cause = CAUSE_OPAQUE_NAMES;
	return 1;
}

static __always_inline bool proves_nothing(const struct path_rights *folder, address_t name)
{
	__u32 start = 0;

	if (!(folder->filesystem & FILESYSTEM_NFS))
		return folder->filesystem & FILESYSTEM_OPAQUE;
	bpf_probe_read_kernel(&start, sizeof(start), (const void *)name);
	return start == *(const __u32 *)NFS_REMOVED_PREFIX;
}

__noinline int step_to(struct search *search, address_t name, __u32 length, __u32 folder_flags)
{
	struct table table;

	if (!search)
		return -EAGAIN;
	struct path_rights *path_rights = &search->path_rights;
	path_rights->shared = 0;
	if (!(path_rights->cursor.varies & search->wanted)) {
		path_rights->cursor.as_file = path_rights->cursor.as_folder;
		return 0;
	}
	if ((folder_flags & S_CASEFOLD) || proves_nothing(path_rights, name)) {
		stop_here(path_rights, CAUSE_OPAQUE_NAMES);
		return 0;
	}
	if (!reopen_table(search, &table))
		return -EAGAIN;
	path_rights->shared = (path_rights->cursor.as_folder & RIGHT_SHARED) != 0;
	return match_name(&table, &path_rights->cursor, (const char *)name, length) ? -EAGAIN : 0;
}

__noinline int step_by_prefix(struct search *search, __u64 prefix, __u32 length)
{
	struct table table;

	return search && open_table(search->handle, &table) &&
	       table.header->serial == search->serial &&
	       match_prefix(&table, &search->path_rights.cursor, (const __u8 *)&prefix, length);
}

/* A name that does not exist yet is about to be the sandbox's own. */
__noinline int claim_shared_entry(struct search *search, address_t inode)
{
	if (!search)
		return 0;
	if (!inode || owns_inode(inode, search->handle))
		search->path_rights.forced |= OWNED;
	else
		search->path_rights.no_cache = 1; /* its mark may be on its way */
	return 0;
}

static __always_inline bool is_alive(__u32 device, __u64 serial)
{
	const __u64 *current = bpf_map_lookup_elem(&filesystems, &device);

	return current && *current == serial;
}

/* What its runtime mounted while it was held, and a root that only its engine's namespace has. */
static __always_inline bool is_containers_own(__u32 handle, __u64 magic)
{
	return (magic == TMPFS_MAGIC || magic == DEVPTS_SUPER_MAGIC ||
		magic == OVERLAYFS_SUPER_MAGIC) &&
	       is_container(handle);
}

static __always_inline bool find_root(const struct table *table, struct search *search,
				      __u32 device, __u64 magic)
{
	const struct table_filesystem *known = find_filesystem(table, device);
	const struct mark_key own = { .device = device, .kind = MARK_FILESYSTEM };
	struct path_rights *path_rights = &search->path_rights;

	if (known && is_alive(device, known->serial)) {
		path_rights->cursor = known->root;
		path_rights->filesystem = known->flags;
	} else if (has_mark(&own, search->handle) || is_containers_own(search->handle, magic)) {
		path_rights->forced = OWNED;
	} else if (magic == PROC_SUPER_MAGIC) {
		path_rights->cursor = table->header->proc;
	} else if (magic == SYSFS_MAGIC) {
		path_rights->cursor = table->header->sys;
	} else if (magic == MQUEUE_MAGIC) {
		path_rights->cursor = table->header->mqueue;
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
	search->path_rights = (struct path_rights){ 0 };
	const bool found = find_root(&table, search, device, magic);

	/* Whatever the rules say. A sandbox's own /proc entries are let through later. */
	if (magic == BPF_FS_MAGIC)
		search->path_rights.forced = RIGHT_DENY;
	else if (magic == CGROUP2_SUPER_MAGIC || magic == CGROUP_SUPER_MAGIC ||
		 magic == PROC_SUPER_MAGIC)
		search->path_rights.forced = RIGHT_PROTECT;
	else
		return found ? 0 : -ENODEV;
	search->path_rights.cause = CAUSE_KERNEL_FILES;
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
	__u64 fingerprint; /* changes whenever a dentry on the way is renamed */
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
	climb->fingerprint = mix(mix(climb->fingerprint, climb->at), sequence);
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
		stop_here(&search->path_rights, CAUSE_TOO_DEEP);
	climb_from(&descent->scratch, descent->leaf, descent->depth - 1 - index);
	const struct dentry *dentry = AS(dentry, descent->scratch.at);
	const bool settled = !search->path_rights.cursor.varies;

	descent->result = step_to(search, (address_t)BPF_CORE_READ(dentry, d_name.name),
				  BPF_CORE_READ(dentry, d_name.len),
				  BPF_CORE_READ(dentry, d_parent, d_inode, i_flags));
	if (search->path_rights.shared)
		claim_shared_entry(search, (address_t)BPF_CORE_READ(dentry, d_inode));
	return descent->result || settled ? 1 : 0;
}

/* The scratch holds the start of the name that is being read, and its length so far. */
static long read_export_byte(__u32 index, void *context)
{
	struct descent *descent = context;
	struct climb *name = &descent->scratch;
	char byte = 0;

	bpf_probe_read_kernel(&byte, 1, (const char *)name->at + name->steps);
	if (byte && byte != '/') {
		name->steps++;
		return 0;
	}
	if (name->steps)
		descent->result = step_to(descent->search, name->at, name->steps, 0);
	name->at += name->steps + 1;
	name->steps = 0;
	return descent->result || !byte ? 1 : 0;
}

/* Takes the finding from the root of the dentry's filesystem down to the dentry. */
static __always_inline int descend(struct search *search, address_t dentry)
{
	struct descent descent = { .search = search, .leaf = dentry, .result = (int)opaque(0) };

	climb_from(&descent.scratch, dentry, CLIMB_MAX);
	const __u64 fingerprint = descent.scratch.fingerprint;
	if (descent.scratch.torn)
		return -EAGAIN;
	descent.depth = descent.scratch.steps;
	if (descent.scratch.at != (address_t)BPF_CORE_READ(AS(dentry, dentry), d_sb, s_root)) {
		if (descent.depth == CLIMB_MAX ||
		    !(search->path_rights.filesystem & FILESYSTEM_NFS) ||
		    !nfs_export_of(descent.scratch.at, &descent.scratch.at)) {
			stop_here(&search->path_rights,
				  descent.depth == CLIMB_MAX ? CAUSE_TOO_DEEP : CAUSE_OPAQUE_NAMES);
			return 0;
		}
		descent.scratch.steps = opaque(0);
		repeat(LIMIT_PATH_BYTES + 1, read_export_byte, &descent);
		if (descent.result)
			return -EAGAIN;
	}
	repeat(descent.depth, descend_once, &descent);
	climb_from(&descent.scratch, dentry, CLIMB_MAX);
	return descent.result || descent.scratch.fingerprint != fingerprint ? -EAGAIN : 0;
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
		search->path_rights = (struct path_rights){ .forced = OWNED };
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
		search->path_rights.no_cache = 1;
	}
	if (result == -ENODEV) {
		know_nothing(&search->path_rights, CAUSE_UNKNOWN_FILESYSTEM);
		return 0;
	}
	return result ?: descend(search, dentry);
}
