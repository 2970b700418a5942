/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Allowed changes that have consequences: a folder becomes the sandbox's own, or is reported. */
#pragma once

#include "core/report.h"
#include "fs/locate.h"

/* Takes RIGHT_UNLESS_MADE out of the search's findings if the sandbox made the dentry's folder. */
int lift_if_made(struct search *search, address_t dentry);
/* Before a mkdir that is allowed. A cause if the folder must be owned, and cannot be. */
int expect_folder(const struct search *search, address_t dentry);
int own_if_expected(address_t dentry, address_t inode, __u32 handle);
/* `rights` are the REPORTS that the change falls under. `from` is the source of a folder's move. */
int report_change(__u32 handle, __u32 rights, address_t dentry, address_t from);

/* Of the rights that were asked for, those that the path has as a file or as a folder. */
static __always_inline __u32 found_rights(const struct search *search)
{
	return (search->path_rights.cursor.as_file | search->path_rights.cursor.as_folder) &
	       search->wanted;
}

/* Whether something beneath the folder may have one of these. An overflow table does not say. */
static __always_inline bool may_lie_beneath(const struct search *search, __u32 rights)
{
	const struct cursor *cursor = &search->path_rights.cursor;

	return ((cursor->as_folder | cursor->varies) & rights) || search->overflows.count;
}

static __always_inline void heed_ownership(struct search *search, struct dentry *dentry)
{
	if (found_rights(search) & RIGHT_UNLESS_MADE)
		lift_if_made(search, address_of(dentry));
}

static __always_inline void report_if_wanted(const struct search *search, struct dentry *dentry,
					     __u32 need)
{
	const __u32 rights = found_rights(search) & (RIGHT_REPORT | (need & RIGHT_REPORT_LINKS));

	if (rights)
		report_change(search->handle, rights, address_of(dentry), 0);
}
