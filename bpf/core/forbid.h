/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The whole of a hook about something that no sandbox may do. */
#pragma once

#include "core/members.h"
#include "core/report.h"

static __always_inline int forbid_if_confined(__u32 op, __u32 cause, __u32 number)
{
	const __u32 handle = current_sandbox();

	return handle ? forbid(handle, op, cause, number, -EPERM) : 0;
}
