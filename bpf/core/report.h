/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Turning a refusal into a count, a record and a verdict. */
#pragma once

#include "core/common.h"
#include "task/starter.h"

#include "cgfence/denial.h"

struct report {
	struct refusal refusal;
	address_t target; /* a dentry, or the bytes of a TARGET_TEXT, of refusal.number's length */
	address_t other;  /* a dentry, or 0 */
	__u32 handle;
	__u16 anonymous;   /* the current task has nothing to do with it */
	__u16 enforced_ok; /* the enforced table allows it */
};

/* Counts and records it. Returns `error`, or 0 where audit mode lets the act through. */
int refuse(const struct report *report, int error);
/* A record of a change, which is no refusal. Negative if it was not sent. */
int send_record(const struct report *report);
int is_audited(__u32 handle, __u32 cause, __u32 enforced_ok);
int refuse_number(__u32 handle, __u32 op, __u32 cause, __u32 number, int error);

/* For a hook's return statement. */
static __always_inline int forbid(__u32 handle, __u32 op, __u32 cause, __u32 number, int error)
{
	return hook_result(refuse_number(handle, op, cause, number, error));
}

/* The daemon sleeps until the ring has something. A bare handle has it look at that sandbox. */
static __always_inline void wake_daemon(__u32 handle)
{
	bpf_ringbuf_output(&denials, &handle, sizeof(handle), 0);
}
