/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tasks that still run a trusted starter's code, on their way to a workload's exec. */
#pragma once

#include "core/common.h"

enum start_stage {
	START_OVER,
	START_PREPARING, /* its next exec is the workload's */
	START_SPAWNING,  /* its next exec is the starter's own helper, which prepares it */
	START_RUNTIME,   /* it is runc or crun, with less trust than systemd has */
};

int start_stage_of(address_t task);
/* The current task's stage, if this sandbox lets its starter work in it. */
int start_stage_in(__u32 handle);
/* Whether the current task, a runtime's, has yet to enter the container's namespaces. */
int is_before_namespaces(void);

/* A set of enum sandbox_trait. */
static __always_inline __u32 traits_of(__u32 handle)
{
	const struct counters *counters = get_counters(handle);

	if (handle == HELD_HANDLE)
		return TRAIT_RUNTIME_PREPARES | TRAIT_CONTAINER;
	return counters ? counters->traits : 0;
}
