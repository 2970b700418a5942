/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Comparing a name in the kernel's memory with a short literal. */
#pragma once

#include "core/common.h"

#define LITERAL_BYTES 24

static __always_inline bool begins_with(const void *text, const char *literal, __u32 size)
{
	char own[LITERAL_BYTES] = { 0 };

	bpf_probe_read_kernel_str(own, sizeof(own), text);
	for (__u32 i = 0; i < size; i++)
		if (own[i] != literal[i])
			return false;
	return true;
}

#define TEXT_IS(text, literal) begins_with(text, literal, sizeof(literal))
#define IS_NAMED(dentry, literal) TEXT_IS(BPF_CORE_READ(dentry, d_name.name), literal)
#define TEXT_BEGINS(text, literal) begins_with(text, literal, sizeof(literal) - 1)
#define NAME_BEGINS(dentry, literal) TEXT_BEGINS(BPF_CORE_READ(dentry, d_name.name), literal)
