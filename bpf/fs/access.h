/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The decision that every file hook shares. */
#pragma once

#include "core/members.h"
#include "core/owners.h"
#include "core/report.h"
#include "fs/cache.h"
#include "fs/changes.h"

#define NEED_STAT 0

enum access_flag {
	ACCESS_FOLDER = 1 << 0,
	/* Asks for nothing that a descriptor of the same file and mode would not give. */
	ACCESS_REOPEN = 1 << 1,
	/* `other` is the source of a move or link, not its destination. */
	ACCESS_DESTINATION = 1 << 2,
	/* Audit mode has reported the act already, so only the enforced table counts. */
	ACCESS_REPORTED = 1 << 3,
	ACCESS_SOURCE_IN_DOUBT = 1 << 4,
};

struct access {
	__u16 need;
	__u8 op;
	__u8 flags;
};

/* For an access that the finding refuses: tries the exceptions, then reports. */
int deny_slowpath(struct search *search, const struct access *access, address_t dentry,
		  address_t other);
int acts_for_overlay(__u32 handle);
int refuse_path(__u32 handle, __u32 op, __u32 cause, address_t dentry, int error);

static __always_inline int path_verdict(const struct path_rights *path_rights,
					const struct access *access)
{
	const int verdict =
		rights_verdict(rights_of(path_rights, access->flags & ACCESS_FOLDER), access->need);

	return verdict ?: (path_rights->unknown & rights_wanted(access->need) ? -EACCES : 0);
}

/* 0 for a name that does not exist. */
static __always_inline __u32 type_of(const struct dentry *dentry)
{
	return INODE_FIELD(dentry, i_mode) & S_IFMT;
}

/* What it takes to make or remove a name of this type. */
static __always_inline struct access change_of(__u32 op, __u32 type)
{
	return (struct access){
		.need = op == OP_DELETE ? need_for_removal(type) : need_for_name(type),
		.op = op,
		.flags = type == S_IFDIR ? ACCESS_FOLDER : 0,
	};
}

static __always_inline int conclude(struct search *search, struct dentry *dentry,
				    const struct access *access)
{
	if (access->need & RIGHT_WRITE)
		heed_ownership(search, dentry);
	if (!path_verdict(&search->path_rights, access))
		return 0;
	return hook_result(deny_slowpath(search, access, address_of(dentry), 0));
}

static __always_inline int decide(struct locating *locating, __u32 handle, struct dentry *dentry,
				  const struct access *access)
{
	locate(locating, handle, dentry, rights_wanted(access->need));
	return conclude(&locating->search, dentry, access);
}

static __always_inline int guard_in(__u32 handle, struct dentry *dentry, __u32 op, __u32 need,
				    __u32 flags)
{
	struct locating locating;
	struct access access = { need, op, flags };
	const struct path_rights *path_rights = &locating.search.path_rights;

	locate(&locating, handle, dentry, rights_wanted(need));
	/* Only if it matters is the inode read to see whether it is a folder. */
	if (path_rights->cursor.as_file == path_rights->cursor.as_folder &&
	    !path_verdict(path_rights, &access))
		return 0;
	access.flags |= type_of(dentry) == S_IFDIR ? ACCESS_FOLDER : 0;
	return conclude(&locating.search, dentry, &access);
}

/* The whole of a hook about a file that exists. */
static __always_inline int guard(struct dentry *dentry, __u32 op, __u32 need, __u32 flags)
{
	const __u32 handle = current_sandbox();

	return handle ? guard_in(handle, dentry, op, need, flags) : 0;
}
