// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Each refusal ends in exactly one place: a record of its own, the repeat count of a recent record,
 * or the sandbox's count of lost ones. Nothing here waits, so a stalled daemon stalls nobody.
 */
#include "core/report.h"

#include "task/container.h"

#include "core/accounts.h"
#include "core/nfs.h"

#define DRAFTS_PER_CPU 4
#define NAME_BYTES 256
#define SIGNED_FROM offsetof(struct denial, uid)

/* Beyond the burst, room is kept for denials unlike those of the flood. */
#define EXTRA_NS (200 * RECORD_COST_NS)
#define QUEUE_BYTES (RING_BYTES / 8)
#define QUEUE_EXTRA_BYTES (RING_BYTES / 32)

/* Programs can be preempted, so even a CPU's own drafts are claimed atomically. */
struct draft {
	__u64 claimed;
	__u32 length; /* of the text */
	__u32 folder; /* where the target's names continue after its last one */
	struct denial denial;
	char text[DENIAL_TEXT_BYTES + NAME_BYTES + 8];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, DRAFTS_PER_CPU);
	__type(key, __u32);
	__type(value, struct draft);
} drafts SEC(".maps");

static __always_inline struct draft *get_draft(__u32 index)
{
	return bpf_map_lookup_elem(&drafts, &index);
}

static __always_inline __u32 add_text(struct draft *draft, address_t bytes, __u64 length)
{
	__u64 at = draft->length & (DENIAL_TEXT_BYTES - 1);

	length &= NAME_BYTES - 1;
	bpf_probe_read_kernel(draft->text + at, length, (const void *)bytes);
	draft->text[at + length] = '\0';
	draft->length = at + length + 1;
	return length + 1;
}

struct naming {
	struct draft *draft;
	struct denial_path *part;
	address_t dentry;
};

/* The path on the server stands as one name. */
static __always_inline void add_export(struct draft *draft, struct denial_path *part,
				       address_t path)
{
	const __u64 at = draft->length & (DENIAL_TEXT_BYTES - 1);
	const long size =
		bpf_probe_read_kernel_str(draft->text + at, NAME_BYTES, (const void *)path);

	if (size > 1) {
		draft->length = at + size;
		part->length += size;
	}
	part->whole = size > 0 && size < NAME_BYTES;
}

static long add_name(__u32 index, void *context)
{
	struct naming *naming = context;
	const struct dentry *dentry = AS(dentry, naming->dentry);
	const struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

	if (parent == dentry && dentry == BPF_CORE_READ(dentry, d_sb, s_root)) {
		naming->part->whole = 1;
		return 1;
	}
	if (naming->part->length > LIMIT_PATH_BYTES ||
	    (parent == dentry && is_on_nfs(naming->dentry)))
		return 1;
	naming->part->length +=
		add_text(naming->draft, (address_t)BPF_CORE_READ(dentry, d_name.name),
			 BPF_CORE_READ(dentry, d_name.len));
	if (!naming->draft->folder)
		naming->draft->folder = naming->draft->length;
	naming->dentry = (address_t)parent;
	return parent == dentry ? 1 : 0;
}

__noinline int draft_path(__u32 index, __u64 part, address_t dentry)
{
	struct draft *draft = get_draft(index);

	if (!draft || !dentry || part >= PART_COUNT)
		return 0;
	struct naming naming = { draft, &draft->denial.parts[part], dentry };
	naming.part->device = BPF_CORE_READ(AS(dentry, dentry), d_sb, s_dev);
	repeat(LIMIT_PATH_BYTES, add_name, &naming);
	address_t export = 0;
	if (naming.part->length <= LIMIT_PATH_BYTES && nfs_export_of(naming.dentry, &export))
		add_export(draft, &draft->denial.parts[part], export);
	return 0;
}

static __always_inline void fill_draft(__u32 index, struct draft *draft,
				       const struct report *report)
{
	struct denial *denial = &draft->denial;

	__builtin_memset(denial, 0, sizeof(*denial));
	draft->length = draft->folder = 0;
	denial->boot_time = bpf_ktime_get_boot_ns();
	denial->handle = report->handle;
	denial->refusal = report->refusal;
	if (report->refusal.target_kind == TARGET_PATH)
		draft_path(index, PART_TARGET, report->target);
	if (report->refusal.target_kind == TARGET_TEXT)
		denial->parts[PART_TARGET].length =
			add_text(draft, report->target, report->refusal.number);
	draft_path(index, PART_OTHER, report->other);
	if (report->anonymous)
		return;

	const struct task_struct *task = AS(task_struct, bpf_get_current_task());
	denial->pid = BPF_CORE_READ(task, tgid);
	denial->uid = BPF_CORE_READ(task, real_cred, uid.val);
	BPF_CORE_READ_INTO(&denial->comm, task, comm);
	draft_path(index, PART_EXE, (address_t)BPF_CORE_READ(task, mm, exe_file, f_path.dentry));
}

struct hashing {
	const char *bytes;
	__u64 hash;
	__u64 from;
};

static long hash_word(__u32 index, void *context)
{
	struct hashing *hashing = context;
	const __u64 at = (hashing->from + index * sizeof(__u64)) & (DENIAL_TEXT_BYTES - 1);

	hashing->hash = mix_well(hashing->hash, *(const __u64 *)(hashing->bytes + at));
	return 0;
}

/* Hashes whole words, so up to seven bytes past the end count as well. */
static __always_inline __u64 hash_bytes(__u64 seed, const void *bytes, __u32 from, __u32 words)
{
	struct hashing hashing = { bytes, opaque(seed), from };

	repeat(words, hash_word, &hashing);
	return hashing.hash;
}

static __always_inline __u64 secret(void)
{
	const struct settings *shared = get_settings();

	return shared ? shared->secret : 0;
}

static __always_inline __u64 hash_record(struct draft *draft)
{
	const __u32 words = (sizeof(draft->denial) - SIGNED_FROM + draft->length + 7) / 8;

	*(__u64 *)(draft->text + (draft->length & (DENIAL_TEXT_BYTES - 1))) = 0;
	return hash_bytes(secret(), &draft->denial, SIGNED_FROM, words);
}

/* The same act in the same folder is one kind, whatever the last name or the address. */
static __always_inline __u32 hash_kind(struct draft *draft)
{
	const struct denial *denial = &draft->denial;
	const __u32 end = denial->parts[PART_TARGET].length;
	const __u32 bytes = draft->folder && draft->folder < end ? end - draft->folder : 0;
	const __u64 act = denial->refusal.op | denial->refusal.cause << 8 |
			  denial->refusal.rights << 16 |
			  (__u64)denial->parts[PART_TARGET].device << 32;

	return hash_bytes(mix_well(secret(), act), draft->text, draft->folder, (bytes + 7) / 8) | 1;
}

static __always_inline bool count_repeat(struct counters *counters, __u32 signature)
{
	__u64 *slot = &counters->repeats[signature % REPEAT_SLOTS];

	for (int attempt = 0; attempt < 4; attempt++) {
		const __u64 seen = *(volatile __u64 *)slot;

		if (seen >> 32 != signature || (__u32)seen == ~0U)
			return false;
		if (__sync_val_compare_and_swap(slot, seen, seen + 1) == seen)
			return true;
	}
	return false;
}

static __always_inline __u64 backlog_ns(const struct counters *counters, __u64 now)
{
	const __u64 until = counters->busy_until;

	return until > now ? until - now : 0;
}

__noinline int is_under_pressure(__u32 handle, __u64 now)
{
	const struct counters *outermost = get_counters(outermost_of(handle));
	const struct account *account = outermost_account(handle);

	return outermost && account &&
	       (backlog_ns(outermost, now) > RECORD_BURST_NS / 2 ||
		account->queued_denials > QUEUE_BYTES / 2);
}

/* One user has half of the ring at most, and its last quarter is for those with little in it. */
static __always_inline bool has_room_in_ring(__u32 handle, __s64 queued)
{
	if (queued <= QUEUE_RESERVED_BYTES)
		return true;
	const struct account *user = user_account(handle);
	return (!user || user->queued_denials <= RING_BYTES / 2) &&
	       bpf_ringbuf_query(&denials, BPF_RB_AVAIL_DATA) <= RING_BYTES / 4 * 3;
}

__noinline int may_send(__u32 handle, __u32 kind, __u64 now)
{
	const struct account *account = outermost_account(handle);

	if (!account)
		return false;
	const __s64 queued = account->queued_denials;
	if (queued > QUEUE_BYTES + QUEUE_EXTRA_BYTES || !has_room_in_ring(handle, queued))
		return false;
	struct counters *outermost = get_counters(outermost_of(handle));
	if (!outermost)
		return false;
	const __u64 backlog = backlog_ns(outermost, now);
	__u32 *last = &outermost->kinds[(kind >> 1) % KIND_SLOTS];
	if (backlog > RECORD_BURST_NS + EXTRA_NS ||
	    ((backlog > RECORD_BURST_NS || queued > QUEUE_BYTES) && *last == kind))
		return false;
	*last = kind;
	outermost->busy_until = now + backlog + RECORD_COST_NS;
	return true;
}

/* Returns how many refusals were left without a record. */
static __always_inline __u32 send(struct counters *counters, struct draft *draft)
{
	struct denial *denial = &draft->denial;
	const __u64 size = sizeof(*denial) + (draft->length & (DENIAL_TEXT_BYTES - 1));
	const __u32 index = denial->signature % REPEAT_SLOTS;
	__u64 *slot = &counters->repeats[index];
	const bool counts_repeats =
		!__sync_val_compare_and_swap(slot, 0, (__u64)denial->signature << 32);

	denial->repeat_slot = counts_repeats ? index : NO_REPEAT_SLOT;
	charge_queue(denial->handle, size, false);
	if (bpf_ringbuf_output(&denials, denial, size, 0) == 0)
		return 0;
	charge_queue(denial->handle, -size, false);
	return 1 + (counts_repeats ? (__u32)__sync_lock_test_and_set(slot, 0) : 0);
}

__noinline int deliver_draft(__u32 index, __u32 handle)
{
	struct draft *draft = get_draft(index);
	struct counters *counters = get_counters(handle);

	if (!draft || !counters)
		return 1;
	/* Under pressure, the same act by different processes is merged too. */
	const __u32 pid =
		is_under_pressure(handle, draft->denial.boot_time) ? 0 : draft->denial.pid;
	const __u64 hash = mix_well(hash_record(draft), pid);

	draft->denial.signature = (__u32)hash | 1U << 31;
	if (count_repeat(counters, draft->denial.signature))
		return 0;
	if (!may_send(handle, hash_kind(draft), draft->denial.boot_time))
		return 1;
	return (int)send(counters, draft);
}

__noinline int claim_draft(void)
{
	for (int index = 0; index < DRAFTS_PER_CPU; index++) {
		struct draft *draft = get_draft(index);

		if (draft && !__sync_lock_test_and_set(&draft->claimed, 1))
			return index;
	}
	return -1;
}

__noinline int send_record(const struct report *report)
{
	if (!report)
		return -EINVAL;
	const int index = claim_draft();
	struct draft *draft = get_draft(index);
	if (!draft)
		return -EAGAIN;
	fill_draft(index, draft, report);
	const __u64 size = sizeof(draft->denial) + (draft->length & (DENIAL_TEXT_BYTES - 1));
	charge_queue(report->handle, size, true);
	const long failed = bpf_ringbuf_output(&denials, &draft->denial, size, 0);
	if (failed)
		charge_queue(report->handle, -size, true);
	__sync_lock_test_and_set(&draft->claimed, 0);
	return failed ? -EAGAIN : 0;
}

__noinline int is_audited(__u32 handle, __u32 cause, __u32 enforced_ok)
{
	struct table table;

	return cause < CAUSE_FIRST_ABSOLUTE && open_table(handle, &table) && table.header->audit &&
	       (enforced_ok || !table.header->enforced_page);
}

/* A starter is refused nothing but the exec of the workload. */
static __always_inline bool is_starters_act(const struct report *report)
{
	const int stage = report->anonymous ? START_OVER : start_stage_in(report->handle);

	if (stage == START_RUNTIME)
		return spares_runtime(report);
	return stage == START_SPAWNING ||
	       (stage == START_PREPARING && report->refusal.op != OP_EXEC);
}

static __always_inline void count_lost(struct counters *counters, __u32 lost)
{
	if (__sync_fetch_and_add(&counters->lost, lost) == 0)
		wake_daemon(counters->handle);
}

__noinline int refuse(const struct report *report, int error)
{
	if (!report)
		return error;
	if (is_starters_act(report))
		return 0;
	const bool audited = is_audited(report->handle, report->refusal.cause, report->enforced_ok);
	struct counters *counters = get_counters(report->handle);
	if (!counters)
		return error;

	const int index = claim_draft();
	struct draft *draft = get_draft(index);
	__u32 lost = 1;
	if (draft) {
		fill_draft(index, draft, report);
		draft->denial.audited = audited;
		lost = deliver_draft(index, report->handle);
		__sync_lock_test_and_set(&draft->claimed, 0);
	}
	__sync_fetch_and_add(&counters->refused, 1);
	if (lost)
		count_lost(counters, lost);
	return audited ? 0 : error;
}

__noinline int refuse_number(__u32 handle, __u32 op, __u32 cause, __u32 number, int error)
{
	const struct report report = {
		.refusal = { .op = op,
			     .cause = cause,
			     .target_kind = TARGET_NUMBER,
			     .number = number },
		.handle = handle,
	};

	return refuse(&report, error);
}
