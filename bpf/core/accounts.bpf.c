// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "core/accounts.h"

static __always_inline void add_queued(struct account *account, __s64 bytes, __u32 is_change)
{
	if (account)
		__sync_fetch_and_add(
			is_change ? &account->queued_changes : &account->queued_denials, bytes);
}

__noinline int charge_queue(__u32 handle, __s64 bytes, __u32 is_change)
{
	const __u32 slot = SLOT_OF(handle);

	if (is_change) {
		struct change_counts *counts = bpf_map_lookup_elem(&change_counts, &slot);

		if (counts)
			__sync_fetch_and_add(&counts->queued, bytes);
	} else {
		struct counters *counters = get_counters(handle);

		if (counters)
			__sync_fetch_and_add(&counters->queued, bytes);
	}
	add_queued(outermost_account(handle), bytes, is_change);
	add_queued(user_account(handle), bytes, is_change);
	return 0;
}
