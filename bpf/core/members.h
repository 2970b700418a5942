/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Who is in which sandbox. Each function returns a handle, or 0 for an outsider. */
#pragma once

#include "core/common.h"

int sandbox_of_cgroup(address_t cgroup);
int sandbox_of_task(address_t task);
int sandbox_of_socket(address_t sock);
/* Whether `other` is the sandbox itself or one nested in it. What is theirs is its own too. */
int sandbox_holds(__u32 handle, __u32 other);

/* 0 once it has gone. */
static __always_inline address_t task_of_pid(const struct pid *pid)
{
	const struct hlist_node *link = BPF_CORE_READ(pid, tasks[0].first);

	return link ? (address_t)CONTAINER_OF(link, task_struct, pid_links) : 0;
}

#define ASK_THE_MAP (-1)

static __always_inline __u64 *member_cache_slot(__u64 cgroup_id)
{
	const __u32 index = member_cache_index(cgroup_id);

	return bpf_map_lookup_elem(&member_cache, &index);
}

static __always_inline int ask_member_cache(__u64 cgroup_id)
{
	const volatile __u64 *place = member_cache_slot(cgroup_id);
	const __u64 line = place ? *place : MEMBER_CACHE_COLLIDED;

	if (!line)
		return 0;
	return member_cache_holds(line, cgroup_id) ? (int)line : ASK_THE_MAP;
}

/* On the path of every process on the machine. */
static __always_inline __u32 current_sandbox(void)
{
	const int handle = ask_member_cache(bpf_get_current_task_btf()->cgroups->dfl_cgrp->kn->id);

	return handle == ASK_THE_MAP ? sandbox_of_task(bpf_get_current_task()) : handle;
}
