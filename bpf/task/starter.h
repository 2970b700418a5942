/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tasks that still run a trusted starter's code, on their way to a workload's exec. */
#pragma once

#include "core/common.h"

enum start_stage {
	START_OVER,
	START_PREPARING, /* its next exec is the workload's */
	START_SPAWNING,  /* its next exec is the starter's own helper, which prepares it */
};

int start_stage_of(address_t task);
/* The current task's stage, if this sandbox lets a starter work in it. */
int start_stage_in(__u32 handle);
