/*
 * A count is noted elsewhere before it is taken off the kernel's counter, so a daemon killed
 * between the two repeats it rather than loses it.
 */
#include "cgfenced/report/denials.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cgfenced/core/health.h"
#include "cgfenced/core/quota.h"
#include "cgfenced/core/records.h"
#include "cgfenced/report/explainer.h"
#include "cgfenced/report/left.h"
#include "eventlog/denial_record.h"

#define RECORDS_PER_TURN 64
/* More than the ring can hold. */
#define RECORDS_PER_DRAIN 32768
/* The file is sparse, so a slot takes only the pages that its denial fills. */
#define REPEAT_STRIDE 20480
#define ASSURED_REPEAT_BYTES (16 << 10)

_Static_assert(RECORD_BYTES_MAX <= REPEAT_STRIDE, "slots must not overlap");

/* Keeps the denial whose repeats the kernel counts in a slot. Without it they count as lost. */
static void save_repeated(struct sandbox *sandbox, const struct denial *denial, size_t size)
{
	AUTO_FREE char *path = record_path(sandbox, "repeats");
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct error unused;
	struct stat status;

	if (fd < 0 ||
	    (sandbox->repeat_bytes >= ASSURED_REPEAT_BYTES && quota_check(sandbox, &unused) < 0))
		return;
	if (pwrite(fd, denial, size, (off_t)denial->repeat_slot * REPEAT_STRIDE) > 0 &&
	    fstat(fd, &status) == 0)
		sandbox->repeat_bytes = (size_t)status.st_blocks * 512;
}

static struct denial *load_repeated(const struct sandbox *sandbox, uint32_t slot,
				    uint32_t signature)
{
	AUTO_FREE char *path = record_path(sandbox, "repeats");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_FREE struct denial *denial = xcalloc(1, RECORD_BYTES_MAX);
	const ssize_t size =
		fd < 0 ? -1 : pread(fd, denial, RECORD_BYTES_MAX, (off_t)slot * REPEAT_STRIDE);

	if (size < (ssize_t)record_size(denial) || denial->signature != signature ||
	    !record_is_whole(denial, record_size(denial)))
		return NULL;
	return TAKE(denial);
}

static void flush_slot(struct sandbox *sandbox, uint32_t index, bool final)
{
	__u64 *slot = &counters_of(sandbox)->repeats[index];
	__u64 seen = __atomic_load_n(slot, __ATOMIC_SEQ_CST);
	const uint32_t count = (uint32_t)seen;

	if (!seen)
		return;
	AUTO_FREE struct denial *denial = load_repeated(sandbox, index, (uint32_t)(seen >> 32));
	/* Its record may still be in the ring. */
	if (!denial && !final && counters_of(sandbox_outermost(sandbox))->queued) {
		flush_soon(sandbox->daemon);
		return;
	}
	if (denial && count)
		explain_kernel_denial(sandbox, denial, count, false);
	else if (count)
		count_lost(sandbox, count);
	/* If more have come meanwhile, the slot stays theirs. */
	if (!__atomic_compare_exchange_n(slot, &seen, 0, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_SEQ_CST) &&
	    seen) {
		__atomic_sub_fetch(slot, count, __ATOMIC_SEQ_CST);
		flush_soon(sandbox->daemon);
	}
}

void denials_flush(struct sandbox *sandbox, bool final)
{
	FOR_EACH(repeat, &sandbox->reports.repeats) {
		if (repeat->count)
			explain_network_denial(sandbox, repeat->report, repeat->count);
		count_unlogged(sandbox, -(int64_t)repeat->count);
		json_decref(repeat->report);
	}
	free(sandbox->reports.repeats.items);
	memset(&sandbox->reports.repeats, 0, sizeof(sandbox->reports.repeats));
	for (uint32_t index = 0; index < REPEAT_SLOTS; index++)
		flush_slot(sandbox, index, final);
	denials_log_losses(sandbox, false);
}

static json_t *lost_event(const struct sandbox *sandbox, uint64_t count)
{
	json_t *event = sandbox_event(sandbox, "lost", NULL);

	json_object_set_new(event, "count", json_integer((json_int_t)count));
	event_say(event, "%llu more %s counted but not recorded one by one.",
		  (unsigned long long)count, count == 1 ? "denial was" : "denials were");
	return event;
}

void denials_log_losses(struct sandbox *sandbox, bool final)
{
	struct daemon *daemon = sandbox->daemon;
	const uint64_t lost = __atomic_load_n(&counters_of(sandbox)->lost, __ATOMIC_SEQ_CST);
	const uint64_t now = boot_time_now(), last = sandbox->reports.losses_logged;

	if (!lost)
		return;
	const uint64_t pause = log_quota_pause_for_losses(sandbox_log_quota_level(sandbox));
	flush_soon(daemon);
	if (!final && (event_log_is_backed_up(&daemon->log) || (last && now - last < pause)))
		return;
	sandbox->reports.losses_logged = now;
	if (!sandbox_publish(sandbox, lost_event(sandbox, lost)))
		daemon->orphan_losses += lost;
	__atomic_sub_fetch(&counters_of(sandbox)->lost, lost, __ATOMIC_SEQ_CST);
}

void denials_take_report(struct sandbox *sandbox, json_t *report)
{
	__atomic_add_fetch(&counters_of(sandbox)->refused, 1, __ATOMIC_SEQ_CST);
	flush_soon(sandbox->daemon);
	FOR_EACH(repeat, &sandbox->reports.repeats) {
		if (json_equal(repeat->report, report)) {
			repeat->count++;
			count_unlogged(sandbox, 1);
			return;
		}
	}
	if (!kernel_may_record(&sandbox->daemon->kernel, sandbox->handle)) {
		count_lost(sandbox, 1);
		return;
	}
	explain_network_denial(sandbox, report, 1);
	if (sandbox->reports.repeats.count < REPEAT_SLOTS)
		ARRAY_PUSH(&sandbox->reports.repeats, (struct repeat){ json_incref(report), 0 });
}

void denials_recall(struct sandbox *sandbox)
{
	struct listeners *listeners =
		&sandbox->daemon->kernel.dns.listeners[SLOT_OF(sandbox->handle)];
	struct account *account = kernel_account(&sandbox->daemon->kernel, sandbox->handle);

	/* Earlier releases kept the count beside the listeners. */
	count_lost(sandbox, account->unlogged +
				    (listeners->handle == sandbox->handle ? listeners->merged : 0));
	account->unlogged = listeners->merged = 0;
}

static struct sandbox *counted_under(const struct daemon *daemon, uint32_t handle)
{
	return handle == REQUIRE_HANDLE ? daemon->outside : sandbox_by_handle(daemon, handle);
}

static void take_record(struct daemon *daemon, const struct denial *denial, size_t size)
{
	struct sandbox *sandbox = counted_under(daemon, denial->handle);
	const bool is_change = denial->refusal.cause == CAUSE_REPORTED;

	if (!sandbox) {
		daemon->orphan_losses += !is_change;
	} else if (is_change) {
		kernel_take_off_queue(&daemon->kernel, sandbox->handle, size, true);
		left_take_record(sandbox, denial);
	} else {
		if (denial->repeat_slot < REPEAT_SLOTS)
			save_repeated(sandbox, denial, size);
		explain_kernel_denial(sandbox, denial, 1, true);
	}
}

/* A bare handle only asks for a look at the sandbox, which the next flush gives every one. */
static int on_record(void *context, void *bytes, size_t size)
{
	struct daemon *daemon = context;

	if (record_is_whole(bytes, size))
		take_record(daemon, bytes, size);
	if (size != sizeof(uint32_t) || counted_under(daemon, *(const uint32_t *)bytes))
		flush_soon(daemon);
	return --daemon->records_left ? 0 : -EAGAIN;
}

void denials_drain(struct daemon *daemon)
{
	daemon->records_left = RECORDS_PER_DRAIN;
	ring_buffer__consume(daemon->ring);
	FOR_EACH_USER(user, daemon)
		helper_drain(&user->gateway);
}

static int on_ring(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
		   void *context)
{
	struct daemon *daemon = context;

	daemon->records_left = RECORDS_PER_TURN;
	ring_buffer__consume(daemon->ring);
	return 0;
}

static void flush_log(struct daemon *daemon)
{
	event_log_flush(&daemon->log);
	if (daemon->log.failure) {
		problem_set(daemon, NULL, "log",
			    "Cannot write %s: %s. Enforcement goes on, and denials are counted "
			    "until there is room.",
			    daemon->log.path, strerror(-daemon->log.failure));
		flush_soon(daemon);
		return;
	}
	if (problem_clear(daemon, NULL, "log"))
		publish_health(daemon, NULL, true, "The event log is being written again.");
	if (daemon->orphan_losses && publish(daemon, lost_event(NULL, daemon->orphan_losses)))
		daemon->orphan_losses = 0;
}

static int on_flush(UNUSED sd_event_source *source, UNUSED uint64_t now, void *context)
{
	struct daemon *daemon = context;

	flush_log(daemon);
	denials_flush(daemon->outside, false);
	FOR_EACH_SANDBOX(sandbox, daemon)
		denials_flush(sandbox, false);
	daemon->has_lost_cgroups = true;
	daemon_wake(daemon);
	return 0;
}

int denials_start(struct daemon *daemon, struct error *error)
{
	kernel_forget_queued(&daemon->kernel);
	daemon->ring = ring_buffer__new(daemon->kernel.denials, on_record, daemon, NULL);
	if (!daemon->ring)
		return fail_errno(error, "cannot open the ring buffer");
	timer_set(&daemon->flush, 0, on_flush, daemon);
	const int result =
		sd_event_add_io(main_loop(), &daemon->ring_watch,
				ring_buffer__epoll_fd(daemon->ring), EPOLLIN, on_ring, daemon);
	return result < 0
		       ? fail(error, result, "cannot watch the ring buffer: %s", strerror(-result))
		       : 0;
}
