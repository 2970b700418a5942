/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the LSM hooks and the cgroup programs share about IP destinations. */
#pragma once

#include "core/members.h"
#include "core/report.h"

/* A set of enum port_verdict. */
int listed_verdict(__u32 handle, const struct endpoint *to);
/* The same by the enforced table, or -ENOENT if there is none. */
int enforced_verdict(__u32 handle, const struct endpoint *to);
/* Whether the enforced table, or a name under the layers that enforce, opens a direct way there. */
int tolerates_endpoint(__u32 handle, const struct endpoint *to);
int refuse_endpoint(__u32 handle, const struct endpoint *endpoint, __u32 op, __u32 cause,
		    int error);
/* Which slot of a struct udp_callers the endpoint belongs in; *ret_hash is what stands there. */
int caller_slot(const struct endpoint *caller, __u64 *ret_hash);

static __always_inline struct endpoint ipv4_endpoint(__u32 address, __u16 network_port)
{
	return (struct endpoint){ { 0, 0, bpf_htonl(0xffff), address }, bpf_ntohs(network_port) };
}

/* The verifier knows nothing of a function's result; clang 19 does, and would drop the mask. */
static __always_inline __u32 bounded_caller_slot(const struct endpoint *caller, __u64 *ret_hash)
{
	__u32 slot = caller_slot(caller, ret_hash);

	barrier_var(slot);
	return slot & (CALLER_SLOTS - 1);
}

static __always_inline bool is_caller(const struct udp_callers *known, const struct endpoint *to)
{
	__u64 hash = 0;

	return known && known->hashes[bounded_caller_slot(to, &hash)] == hash;
}
