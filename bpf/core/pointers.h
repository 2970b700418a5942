/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Using the kernel's pointers whatever a verifier takes them for. One and the same field is a
 * number to one verifier, a pointer that is never NULL to the next, and one that must be tested to
 * a third.
 */
#pragma once

#include "core/kernel.h"

/* Global functions are verified once but cannot take kernel pointers, so they get addresses. */
typedef __u64 address_t;

/* A number that tells pointers apart. Root may negate a register of any type, and gets a number. */
static __always_inline __u64 pointer_bits(const void *pointer)
{
	__u64 bits = (__u64)pointer;

	asm("%0 = -%0" : "+r"(bits));
	return bits;
}

/* The only way from a pointer that was read directly to an address: a cast would keep its type. */
static __always_inline address_t address_of(const void *pointer)
{
	return -pointer_bits(pointer);
}

/*
 * The only sound test for NULL. A verifier that believes the pointer to be set cuts out a test of
 * it, but not that of the number; one that does not believe it insists on the former.
 */
static __always_inline bool is_set(const void *pointer)
{
	return pointer && pointer_bits(pointer);
}

#define AS(type, address) ((struct type *)(address))
#define CONTAINER_OF(address, type, member)                                                        \
	AS(type, (address_t)(address)-bpf_core_field_offset(AS(type, 0)->member))

/* 0 for a name that does not exist. */
#define INODE_FIELD(dentry, member)                                                                \
	({                                                                                         \
		const struct inode *inode_ = (dentry)->d_inode;                                    \
		is_set(inode_) ? inode_->member : 0;                                               \
	})

#define CAPABILITIES(credentials, set)                                                             \
	({                                                                                         \
		__u64 bits_ = 0;                                                                   \
		if (bpf_core_field_exists(AS(cred, 0)->set.val))                                   \
			bpf_core_read(&bits_, sizeof(bits_), &AS(cred, credentials)->set.val);     \
		else if (bpf_core_field_exists(AS(cred___words, 0)->set.cap))                      \
			bpf_core_read(&bits_, sizeof(bits_),                                       \
				      &AS(cred___words, credentials)->set.cap);                    \
		bits_;                                                                             \
	})
