/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * From a dentry to its rights. A file is its filesystem plus its names up to that filesystem's
 * root, which no mount, chroot or /proc link can change.
 */
#pragma once

#include "core/common.h"

#include "cgfence/denial.h"

struct path_rights {
	struct cursor cursor;
	__u16 forced;  /* rights that come from ownership or the kind of filesystem, not from rules
			*/
	__u16 unknown; /* rights that could not be worked out */
	__u8 cause;    /* of a doubt or a forced restriction */
	__u8 filesystem; /* its enum filesystem_flag */
	union {
		struct {
			__u8 shared;   /* the last name stands directly in a shared folder */
			__u8 no_cache; /* must not be cached */
		};
		__u16 in_overflows; /* in a quick entry: the rights that overflow tables have a say
				       in */
	};
} __attribute__((aligned(8)));
_Static_assert(sizeof(struct path_rights) == 24, "the cache copies and hashes three words");

struct search {
	struct path_rights path_rights;
	__u64 serial; /* of the table, which may be replaced at any moment */
	__u32 handle;
	__u16 wanted; /* other rights may be left wrong */
	__u16 page;   /* of the overflow table being searched, or 0 */
	struct overflow_sum overflows;
	__u32 fingerprint; /* a fingerprint of the path and the table that the overflow tables saw
			    */
};

/* These return 0, or -EAGAIN if a rename or a reload got in the way. */
int walk_to(struct search *search, address_t dentry);
int step_to(struct search *search, address_t name, __u32 length, __u32 folder_flags);
/* As match_prefix(), of a name whose first bytes are in `prefix`. */
int step_by_prefix(struct search *search, __u64 prefix, __u32 length);
int claim_shared_entry(struct search *search, address_t inode);

/* Takes in the finding of an overflow table, or completes that of the stage. Returns whether it is
 * whole. */
int join_overflows(struct search *search, __u32 fingerprint);

static __always_inline __u32 rights_of(const struct path_rights *path_rights, bool is_folder)
{
	__u32 as_folder = path_rights->cursor.as_folder;
	__u32 as_file = path_rights->cursor.as_file;

	/* clang 19 would choose between the two addresses, by an OR that no verifier allows. */
	barrier_var(as_folder);
	barrier_var(as_file);
	return (is_folder ? as_folder : as_file) | path_rights->forced;
}

static __always_inline void know_nothing(struct path_rights *path_rights, __u8 cause)
{
	*path_rights = (struct path_rights){ .unknown = RIGHT_ALL, .cause = cause, .no_cache = 1 };
}
