/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * From a dentry to its rights. A file is its filesystem plus its names up to that filesystem's
 * root, which no mount, chroot or /proc link can change.
 */
#pragma once

#include "common.h"

#include "cgfence/denial.h"

struct finding {
	struct cursor cursor;
	__u16 forced;  /* rights that come from ownership or the kind of filesystem, not from rules
			*/
	__u16 doubt;   /* rights that could not be worked out */
	__u8 cause;    /* of a doubt or a forced restriction */
	__u8 opaque;   /* names on this filesystem prove nothing */
	__u8 shared;   /* the last name stands directly in a shared folder */
	__u8 fleeting; /* must not be cached */
} __attribute__((aligned(8)));
_Static_assert(sizeof(struct finding) == 24, "the cache copies and hashes three words");

struct search {
	struct finding finding;
	__u64 serial; /* of the table, which may be replaced at any moment */
	__u32 handle;
	__u16 wanted; /* other rights may be left wrong */
	__u16 page;   /* of the annex being searched, or 0 */
	struct annex_sum annexes;
	__u32 moment; /* a fingerprint of the path and the table that the annexes saw */
};

/* These return 0, or -EAGAIN if a rename or a reload got in the way. */
int walk_to(struct search *search, address_t dentry);
int step_to(struct search *search, address_t name, __u32 length, __u32 folder_flags);
int claim_shared_entry(struct search *search, address_t inode);

/* Takes in the finding of an annex, or completes that of the stage. Returns whether it is whole. */
int join_annexes(struct search *search, __u32 moment);

static __always_inline __u32 rights_of(const struct finding *finding, bool is_folder)
{
	__u32 as_folder = finding->cursor.as_folder;
	__u32 as_file = finding->cursor.as_file;

	/* clang 19 would choose between the two addresses, by an OR that no verifier allows. */
	barrier_var(as_folder);
	barrier_var(as_file);
	return (is_folder ? as_folder : as_file) | finding->forced;
}

static __always_inline void doubt_everything(struct finding *finding, __u8 cause)
{
	*finding = (struct finding){ .doubt = RIGHT_ALL, .cause = cause, .fleeting = 1 };
}
