/* The daemon's side of the quotas that bpf/core/accounts.h charges. */
#include <sys/param.h>

#include "base/boot_time.h"
#include "kernel/kernel.h"

static uint32_t outermost_slot(const struct kernel *kernel, uint32_t handle)
{
	return SLOT_OF(kernel_account(kernel, handle)->outermost ?: handle);
}

static uint32_t user_account(const struct kernel *kernel, uint32_t handle)
{
	return ACCOUNT_OF_USER(kernel_account(kernel, handle)->user);
}

void kernel_join_accounts(const struct kernel *kernel, uint32_t handle, uint32_t outermost_handle,
			  uint32_t user_index)
{
	kernel_account(kernel, handle)->outermost = outermost_handle;
	kernel_account(kernel, handle)->user = user_index;
}

static void add_owned(const struct kernel *kernel, struct account *accounts, uint32_t handle,
		      int64_t count)
{
	const uint32_t charged[] = { outermost_slot(kernel, handle), user_account(kernel, handle),
				     ACCOUNT_OF_MACHINE };

	for (size_t i = 0; i < COUNT_OF(charged); i++)
		__atomic_add_fetch(&accounts[charged[i]].owned, count, __ATOMIC_SEQ_CST);
}

void kernel_recount(const struct kernel *kernel)
{
	AUTO_FREE struct account *sums = xcalloc(ACCOUNT_COUNT, sizeof(*sums));

	for (uint32_t slot = 0; slot < SLOT_COUNT; slot++)
		if (kernel->counter_map[slot].owned && kernel_has_table(kernel, slot))
			add_owned(kernel, sums, slot, (int32_t)kernel->counter_map[slot].owned);
	for (uint32_t i = 0; i < ACCOUNT_COUNT; i++)
		kernel->accounts[i].owned = sums[i].owned;
}

void kernel_forget_queued(const struct kernel *kernel)
{
	for (uint32_t slot = 0; slot < SLOT_COUNT; slot++)
		kernel->counter_map[slot].queued = kernel->change_counts[slot].queued = 0;
	for (uint32_t i = 0; i < ACCOUNT_COUNT; i++)
		kernel->accounts[i].queued_denials = kernel->accounts[i].queued_changes = 0;
}

/* Stops at zero, since records from before the daemon's start are in no count. */
static int64_t subtract(__s64 *count, int64_t most)
{
	const int64_t held = __atomic_load_n(count, __ATOMIC_SEQ_CST);
	const int64_t taken = MAX(MIN(held, most), 0);

	__atomic_sub_fetch(count, taken, __ATOMIC_SEQ_CST);
	return taken;
}

void kernel_take_off_queue(const struct kernel *kernel, uint32_t handle, size_t size,
			   bool is_change)
{
	struct account *outermost = &kernel->accounts[outermost_slot(kernel, handle)];
	struct account *user = &kernel->accounts[user_account(kernel, handle)];
	__u64 *own = is_change ? &kernel->change_counts[SLOT_OF(handle)].queued
			       : &kernel_counters(kernel, handle)->queued;

	if (kernel_counters(kernel, handle)->handle != handle)
		return;
	const int64_t taken = subtract((__s64 *)own, (int64_t)size);
	subtract(is_change ? &outermost->queued_changes : &outermost->queued_denials, taken);
	subtract(is_change ? &user->queued_changes : &user->queued_denials, taken);
}

bool kernel_may_record(const struct kernel *kernel, uint32_t handle)
{
	struct counters *counters = &kernel->counter_map[outermost_slot(kernel, handle)];
	const uint64_t now = boot_time_now(), from = MAX(counters->busy_until, now);

	if (from > now + RECORD_BURST_NS)
		return false;
	counters->busy_until = from + RECORD_COST_NS;
	return true;
}

void kernel_close_account(const struct kernel *kernel, uint32_t handle, uint32_t inherited)
{
	struct counters *counters = kernel_counters(kernel, handle);
	const int32_t owned = (int32_t)__atomic_exchange_n(&counters->owned, 0, __ATOMIC_SEQ_CST);

	/* A parent has the same accounts, so what it inherits stays in them. */
	__atomic_add_fetch(&kernel_counters(kernel, counters->parent)->owned, inherited,
			   __ATOMIC_SEQ_CST);
	add_owned(kernel, kernel->accounts, handle, (int64_t)inherited - owned);
	kernel_take_off_queue(kernel, handle, INT32_MAX, false);
	kernel_take_off_queue(kernel, handle, INT32_MAX, true);
}
