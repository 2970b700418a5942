/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What differs for a container that a sandbox has asked an engine for. */
#pragma once

#include "core/report.h"

#define SET_USER_ID 04000
#define SET_GROUP_ID 02000

int is_container(__u32 handle);
/* Whether a cgroup that has just been made, outside every sandbox, is for such a container. */
int is_for_container(address_t cgroup);
/* Whether a runtime that prepares a container may do what would be refused. */
int spares_runtime(const struct report *report);
int refuse_set_id(address_t dentry, __u32 op);
/* Whether the descriptor would let a container past its mounts or its network. */
int is_from_outside(__u32 handle, address_t file);

/* For a file that is to get this mode. */
static __always_inline int guard_set_id(struct dentry *dentry, __u32 op, __u32 mode)
{
	return (mode & (SET_USER_ID | SET_GROUP_ID)) && (mode & S_IFMT) == S_IFREG
		       ? hook_result(refuse_set_id(address_of(dentry), op))
		       : 0;
}
