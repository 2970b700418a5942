/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The decision that every file hook shares. */
#pragma once

#include "cache.h"
#include "changes.h"
#include "marks.h"
#include "members.h"
#include "report.h"

#define NEED_STAT 0

enum access_flag {
	ACCESS_FOLDER = 1 << 0,
	/* Asks for nothing that a descriptor of the same file and mode would not give. */
	ACCESS_REOPEN = 1 << 1,
	/* `other` is the source of a move or link, not its destination. */
	ACCESS_DESTINATION = 1 << 2,
	/* Audit mode has reported the act already, so only the hard table counts. */
	ACCESS_REPORTED = 1 << 3,
	ACCESS_SOURCE_IN_DOUBT = 1 << 4,
};

struct access {
	__u16 need;
	__u8 op;
	__u8 flags;
};

/* For an access that the finding refuses: tries the exceptions, then reports. */
int appeal(struct search *search, const struct access *access, address_t dentry, address_t other);
int acts_for_overlay(__u32 handle);
int refuse_path(__u32 handle, __u32 op, __u32 cause, address_t dentry, int error);

static __always_inline int finding_verdict(const struct finding *finding,
					   const struct access *access)
{
	const int verdict =
		rights_verdict(rights_of(finding, access->flags & ACCESS_FOLDER), access->need);

	return verdict ?: (finding->doubt & rights_wanted(access->need) ? -EACCES : 0);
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
	if (!finding_verdict(&search->finding, access))
		return 0;
	return hook_result(appeal(search, access, address_of(dentry), 0));
}

static __always_inline int decide(struct locating *locating, __u32 handle, struct dentry *dentry,
				  const struct access *access)
{
	locate(locating, handle, dentry, rights_wanted(access->need));
	return conclude(&locating->search, dentry, access);
}

/* The whole of a hook about a file that exists. */
static __always_inline int guard(struct dentry *dentry, __u32 op, __u32 need, __u32 flags)
{
	const __u32 handle = current_sandbox();
	struct locating locating;

	if (!handle)
		return 0;
	struct access access = { need, op, flags };
	const struct finding *finding = &locating.search.finding;

	locate(&locating, handle, dentry, rights_wanted(need));
	/* Only if it matters is the inode read to see whether it is a folder. */
	if (finding->cursor.as_file == finding->cursor.as_folder &&
	    !finding_verdict(finding, &access))
		return 0;
	access.flags |= type_of(dentry) == S_IFDIR ? ACCESS_FOLDER : 0;
	return conclude(&locating.search, dentry, &access);
}
