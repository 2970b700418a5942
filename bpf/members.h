/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Who is in which sandbox. Each function returns a handle, or 0 for an outsider. */
#pragma once

#include "common.h"

int sandbox_of_cgroup(address_t cgroup);
int sandbox_of_task(address_t task);
int sandbox_of_socket(address_t sock);
/* Whether `other` is the sandbox itself or one nested in it. What is theirs is its own too. */
int sandbox_holds(__u32 handle, __u32 other);

/* On the path of every process on the machine: one hash lookup and one flag. */
static __always_inline __u32 current_sandbox(void)
{
	const __u64 id = bpf_get_current_cgroup_id();
	const __u32 *handle = bpf_map_lookup_elem(&members, &id);

	if (handle)
		return *handle;
	const struct settings *shared = get_settings();
	return shared && shared->members_incomplete ? sandbox_of_task(bpf_get_current_task()) : 0;
}
