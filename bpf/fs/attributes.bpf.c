// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Changing a file without opening it for writing: size, mode, owner, times, attributes, ACLs. */
#include "fs/access.h"
#include "fs/linked.h"
#include "task/container.h"

#define ATTR_MODE (1 << 0)
#define ATTR_UID (1 << 1)
#define ATTR_GID (1 << 2)
#define ATTR_SIZE (1 << 3)
#define ATTR_FORCE (1 << 9)
#define ATTR_FILE (1 << 13)
#define EXECUTABLE 0111

/* `is_felt` if the change matters to whoever uses the file under another name. */
static __always_inline int guard_attribute(struct dentry *dentry, __u32 op, bool is_felt)
{
	const __u32 handle = current_sandbox();

	if (!handle)
		return 0;
	const __u32 linked = is_felt ? need_if_linked(address_of(dentry), true) & RIGHT_LINKED : 0;
	return guard_in(handle, dentry, op, RIGHT_WRITE | linked, 0);
}

static __always_inline int guard_setattr(struct dentry *dentry, const struct iattr *change)
{
	const __u32 changes = change->ia_valid;

	/* The kernel itself drops a setuid bit when an open file is written. */
	if ((changes & ATTR_FORCE) && !(changes & ATTR_SIZE))
		return 0;
	/* Truncating through a writable descriptor was judged when that was opened. */
	if ((changes & ATTR_SIZE) && (changes & ATTR_FILE)) {
		const struct file *file = change->ia_file;

		if (is_set(file) && (file->f_mode & FMODE_WRITE))
			return 0;
	}
	/* Package managers set times, and make the programs that they link executable. */
	const __u32 mode = change->ia_mode;
	if ((changes & ATTR_MODE) && guard_set_id(dentry, OP_ATTR, mode | type_of(dentry)))
		return -EPERM;
	const bool alters_mode = (changes & ATTR_MODE) && ((mode ^ INODE_FIELD(dentry, i_mode)) &
							   ~S_IFMT & ~(mode & EXECUTABLE));
	return guard_attribute(dentry, changes & ATTR_SIZE ? OP_WRITE : OP_ATTR,
			       alters_mode || (changes & (ATTR_SIZE | ATTR_UID | ATTR_GID)));
}

/* The loader picks the one of these two that fits the kernel. */
SEC("lsm/inode_setattr")
int HOOK(guard_setattr_2, struct dentry *dentry, struct iattr *change)
{
	return guard_setattr(dentry, change);
}

SEC("lsm/inode_setattr")
int HOOK(guard_setattr_3, void *idmap, struct dentry *dentry, struct iattr *change)
{
	return guard_setattr(dentry, change);
}

SEC("lsm/inode_setxattr")
int HOOK(guard_setxattr, void *idmap, struct dentry *dentry)
{
	return guard_attribute(dentry, OP_ATTR, true);
}

SEC("lsm/inode_removexattr")
int HOOK(guard_removexattr, void *idmap, struct dentry *dentry)
{
	return guard_attribute(dentry, OP_ATTR, true);
}

SEC("lsm/inode_set_acl")
int HOOK(guard_set_acl, void *idmap, struct dentry *dentry)
{
	return guard_attribute(dentry, OP_ATTR, true);
}

SEC("lsm/inode_remove_acl")
int HOOK(guard_remove_acl, void *idmap, struct dentry *dentry)
{
	return guard_attribute(dentry, OP_ATTR, true);
}

SEC("lsm/inode_file_setattr")
int HOOK(guard_file_setattr, struct dentry *dentry)
{
	return guard_attribute(dentry, OP_ATTR, true);
}
