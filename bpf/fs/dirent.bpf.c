// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Making, removing, moving and linking names. These hooks run before anything has changed. */
#include "fs/access.h"
#include "fs/linked.h"
#include "task/container.h"

static __always_inline int guard_change(struct dentry *dentry, __u32 op, __u32 type)
{
	const __u32 handle = current_sandbox();
	const struct access access = change_of(op, type);
	struct locating locating;

	if (!handle)
		return 0;
	const bool makes_folder = op == OP_CREATE && type == S_IFDIR;
	struct search *search = &locating.search;

	locate(&locating, handle, dentry,
	       rights_wanted(access.need) | (makes_folder ? RIGHT_WAYPOINT : 0));
	const int verdict = conclude(search, dentry, &access);
	if (verdict || op != OP_CREATE)
		return verdict;
	report_if_wanted(search, dentry, access.need);
	int cause = search->path_rights.shared ? owner_quota_cause(handle, 0) : 0;
	if (!cause && makes_folder)
		cause = expect_folder(search, address_of(dentry));
	return cause ? hook_result(refuse_path(handle, op, cause, address_of(dentry), -EACCES)) : 0;
}

SEC("lsm/inode_create")
int HOOK(guard_create, struct inode *folder, struct dentry *dentry, unsigned short mode)
{
	return guard_set_id(dentry, OP_CREATE, mode | S_IFREG)
		       ?: guard_change(dentry, OP_CREATE, S_IFREG);
}

SEC("lsm/inode_mkdir")
int HOOK(guard_mkdir, struct inode *folder, struct dentry *dentry)
{
	return guard_change(dentry, OP_CREATE, S_IFDIR);
}

SEC("lsm/inode_symlink")
int HOOK(guard_symlink, struct inode *folder, struct dentry *dentry)
{
	return guard_change(dentry, OP_CREATE, S_IFLNK);
}

/* A device node would be a new name for a whole disk. Device 0 is only an overlay's whiteout. */
SEC("lsm/inode_mknod")
int HOOK(guard_mknod, struct inode *folder, struct dentry *dentry, unsigned short mode,
	 __u32 device)
{
	if (((mode & S_IFMT) != S_IFCHR && (mode & S_IFMT) != S_IFBLK) || !device)
		return guard_change(dentry, OP_CREATE,
				    (mode & S_IFMT) == S_IFREG ? S_IFREG : S_IFSOCK);
	const __u32 handle = current_sandbox();
	if (!handle)
		return 0;
	return hook_result(
		refuse_path(handle, OP_CREATE, CAUSE_DEVICE_NODE, address_of(dentry), -EPERM));
}

SEC("lsm/inode_unlink")
int HOOK(guard_unlink, struct inode *folder, struct dentry *dentry)
{
	return guard_change(dentry, OP_DELETE, type_of(dentry));
}

SEC("lsm/inode_rmdir")
int HOOK(guard_rmdir, struct inode *folder, struct dentry *dentry)
{
	return guard_change(dentry, OP_DELETE, S_IFDIR);
}

/*
 * Marks what a sandbox has just made in a shared folder. A lookup of an existing file comes here
 * too, but with a dentry that is not hashed yet; a terminal's dentry is only ever made with it.
 */
SEC("lsm/d_instantiate")
int OBSERVER(mark_new_entry, struct dentry *dentry, struct inode *inode)
{
	if (!is_set(inode))
		return 0;
	if ((inode->i_mode & S_IFMT) == S_IFDIR) {
		const __u32 maker = current_sandbox();

		count_new_folder();
		if (maker)
			own_if_expected(address_of(dentry), address_of(inode), maker);
	}
	const bool is_terminal = inode->i_sb->s_magic == DEVPTS_SUPER_MAGIC;
	struct locating locating;

	if (!is_terminal && (!is_set(dentry->d_hash.pprev) ||
			     !(INODE_FIELD(dentry->d_parent, i_mode) & (S_ISVTX | S_IWOTH))))
		return 0;
	const __u32 handle = current_sandbox();
	if (!handle)
		return 0;
	if (!is_terminal) {
		locate(&locating, handle, dentry, RIGHT_SHARED);
		if (!locating.search.path_rights.shared)
			return 0;
	}
	mark_inode(address_of(inode), handle, ALREADY_ALLOWED);
	return 0;
}

__noinline int refuse_move(__u32 handle, __u32 op, address_t from, address_t to, __u32 enforced_ok)
{
	const struct report report = {
		.refusal = { .op = op, .cause = CAUSE_CHANGES_RIGHTS, .target_kind = TARGET_PATH },
		.target = from,
		.other = to,
		.handle = handle,
		.enforced_ok = enforced_ok,
	};

	return acts_for_overlay(handle) ? 0 : refuse(&report, -EXDEV);
}

static __always_inline bool keeps_enforced_rights(const struct enforced_rights *from,
						  const struct enforced_rights *to, __u32 type,
						  int is_linked)
{
	return from->found && to->found && !(from->unknown | to->unknown) &&
	       keeps_rights(&(struct cursor){ .as_file = from->as_file, .overflows = from->place },
			    &(struct cursor){ .as_file = to->as_file, .overflows = to->place },
			    type, is_linked);
}

/* What was found for the source of a move. */
struct origin {
	struct cursor cursor;
	struct enforced_rights enforced;
	struct access access;
};

/* A function of its own, to keep its variables off the stack during a walk. */
__noinline int compare_ends(const struct origin *origin, const struct search *search,
			    address_t from, address_t to)
{
	if (!origin || !search)
		return -EACCES;
	const struct path_rights *path_rights = &search->path_rights;
	const struct enforced_rights *enforced = &search->overflows.enforced;
	const struct inode *inode = BPF_CORE_READ(AS(dentry, from), d_inode);
	const __u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	const int is_linked = need_if_linked(from, origin->access.op == OP_RENAME);
	const bool enforced_ok =
		keeps_enforced_rights(&origin->enforced, enforced, type, is_linked);
	const __u32 op = origin->access.op;

	if ((enforced->found && !enforced_ok) ||
	    (!(origin->access.flags & ACCESS_REPORTED) &&
	     ((origin->access.flags & ACCESS_SOURCE_IN_DOUBT) || path_rights->unknown ||
	      !keeps_rights(&origin->cursor, &path_rights->cursor, type, is_linked))))
		return refuse_move(search->handle, op, from, to, enforced_ok);
	const int cause = path_rights->shared ? mark_inode((address_t)inode, search->handle, 0) : 0;
	return cause ? refuse_path(search->handle, op, cause, to, -EACCES) : 0;
}

#define GO_ON 1

/* A verdict, or GO_ON. What audit mode lets through, an enforced table may yet refuse. */
static __always_inline int judge_end(struct search *search, struct access *access,
				     struct dentry *end, struct dentry *other)
{
	heed_ownership(search, end);
	if (!path_verdict(&search->path_rights, access))
		return GO_ON;
	const int verdict = deny_slowpath(search, access, address_of(end), address_of(other));
	access->flags |= ACCESS_REPORTED;
	return verdict || !search->overflows.enforced.found ? hook_result(verdict) : GO_ON;
}

static __always_inline void report_move(const struct search *search, struct dentry *from,
					struct dentry *to, const struct access *access)
{
	if (!(access->flags & ACCESS_FOLDER))
		report_if_wanted(search, to, type_of(from) == S_IFLNK ? RIGHT_REPORT_LINKS : 0);
	else if (may_lie_beneath(search, REPORTS))
		report_change(search->handle, found_rights(search) & RIGHT_REPORT, address_of(to),
			      address_of(from));
}

/*
 * Both ends must be writable, and nothing may gain or lose a right on the way, nor anything beneath
 * it. An exchange comes here once for each direction.
 */
static __always_inline int guard_move(struct dentry *from, struct dentry *to, __u32 op)
{
	const __u32 handle = current_sandbox();
	struct locating locating;
	struct search *search = &locating.search;

	if (!handle)
		return 0;
	struct origin origin = { .access = change_of(op, type_of(from)) };
	locate(&locating, handle, from, RIGHT_ALL);
	int verdict = judge_end(search, &origin.access, from, to);
	if (verdict != GO_ON)
		return verdict;
	/* It can be written under its new name. */
	if (op == OP_LINK)
		report_if_wanted(search, from, 0);
	origin.cursor = search->path_rights.cursor;
	origin.enforced = search->overflows.enforced;
	origin.access.flags |=
		ACCESS_DESTINATION | (search->path_rights.unknown ? ACCESS_SOURCE_IN_DOUBT : 0);
	if (type_of(to) == S_IFLNK)
		origin.access.need |= RIGHT_WAYPOINT;
	locate(&locating, search->handle, to, RIGHT_ALL);
	verdict = judge_end(search, &origin.access, to, from);
	if (verdict == GO_ON)
		verdict = compare_ends(&origin, search, address_of(from), address_of(to));
	if (!verdict)
		report_move(search, from, to, &origin.access);
	return hook_result(verdict);
}

SEC("lsm/inode_rename")
int HOOK(guard_rename, struct inode *old_folder, struct dentry *from, struct inode *new_folder,
	 struct dentry *to)
{
	if (type_of(from) == S_IFDIR)
		count_folder_move(old_folder);
	return guard_move(from, to, OP_RENAME);
}

SEC("lsm/inode_link")
int HOOK(guard_link, struct dentry *from, struct inode *new_folder, struct dentry *to)
{
	/* O_TMPFILE takes a mode too. */
	return guard_set_id(from, OP_LINK, INODE_FIELD(from, i_mode))
		       ?: guard_move(from, to, OP_LINK);
}
