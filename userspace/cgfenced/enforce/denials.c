/*
 * A count is logged before it is taken off the kernel's counter, so a daemon killed between the
 * two repeats an event rather than loses one.
 */
#include "cgfenced/enforce/denials.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "base/boot_time.h"
#include "cgfenced/core/records.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/net/names.h"
#include "explain/denial.h"
#include "explain/unconfined.h"

#define MERGE_FOR_US 1000000
#define RECORDS_PER_TURN 64
/* More than the ring can hold. */
#define RECORDS_PER_DRAIN 32768

static struct counters *counters_of(const struct sandbox *sandbox)
{
	return kernel_counters(&sandbox->daemon->kernel, sandbox->handle);
}

static void describe(json_t *event, struct sandbox *sandbox, const struct denial *denial,
		     uint32_t count)
{
	struct denial_setting setting = { .host = &sandbox->daemon->host,
					  .ceilings = &sandbox_top(sandbox)->ceilings,
					  .own_view = &sandbox_top(sandbox)->own_view };

	for (const struct sandbox *layer = sandbox; layer; layer = sandbox_next_layer(layer)) {
		setting.names[setting.layers.count] = layer->name;
		setting.layers.items[setting.layers.count++] = &layer->effective;
	}
	setting.host_name = names_host_of(sandbox, &denial->refusal);
	denial_describe(event, denial, count, &setting);
}

static void publish_denial(struct sandbox *sandbox, const struct denial *denial, uint32_t count,
			   const struct timespec *when)
{
	struct daemon *daemon = sandbox->daemon;

	if (event_log_is_backed_up(&daemon->log)) {
		__atomic_add_fetch(&counters_of(sandbox)->lost, count, __ATOMIC_SEQ_CST);
		return;
	}
	json_t *event = sandbox_event(sandbox, "denial", when);
	if (sandbox == daemon->outside)
		unconfined_describe(event, denial, count, &sandbox->policy, &daemon->host);
	else
		describe(event, sandbox, denial, count);
	if (!sandbox_publish(sandbox, event))
		__atomic_add_fetch(&counters_of(sandbox)->lost, count, __ATOMIC_SEQ_CST);
}

/* `sandbox` may be NULL. */
static bool publish_lost(struct daemon *daemon, struct sandbox *sandbox, uint64_t count)
{
	json_t *event =
		sandbox ? sandbox_event(sandbox, "lost", NULL) : event_create("lost", NULL, NULL);

	json_object_set_new(event, "count", json_integer((json_int_t)count));
	event_say(event, "%llu more %s counted but not recorded one by one.",
		  (unsigned long long)count, count == 1 ? "denial was" : "denials were");
	return sandbox ? sandbox_publish(sandbox, event) : publish(daemon, event);
}

static bool may_log_losses(const struct sandbox *sandbox)
{
	const uint64_t pause = log_quota_pause_for_losses(sandbox_log_quota_level(sandbox));

	return !event_log_is_backed_up(&sandbox->daemon->log) &&
	       (!sandbox->losses_logged || boot_time_now() - sandbox->losses_logged >= pause);
}

static void publish_repeats(struct sandbox *sandbox, uint32_t index, bool final)
{
	__u64 *slot = &counters_of(sandbox)->repeats[index];
	__u64 seen = __atomic_load_n(slot, __ATOMIC_SEQ_CST);
	const uint32_t count = (uint32_t)seen;

	if (!seen)
		return;
	AUTO_FREE struct denial *denial =
		repeated_denial_load(sandbox, index, (uint32_t)(seen >> 32));
	/* Its record is still in the ring, or could not be kept. */
	if (!denial && !final)
		return;
	if (denial && count)
		publish_denial(sandbox, denial, count, NULL);
	else
		__atomic_add_fetch(&counters_of(sandbox)->lost, count, __ATOMIC_SEQ_CST);
	/* If more have come meanwhile, the slot stays theirs. */
	if (!__atomic_compare_exchange_n(slot, &seen, 0, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_SEQ_CST) &&
	    seen)
		__atomic_sub_fetch(slot, count, __ATOMIC_SEQ_CST);
}

static bool has_unflushed(const struct counters *counters)
{
	__u64 any = __atomic_load_n(&counters->lost, __ATOMIC_SEQ_CST);

	for (uint32_t index = 0; index < REPEAT_SLOTS; index++)
		any |= __atomic_load_n(&counters->repeats[index], __ATOMIC_RELAXED);
	return any;
}

void denials_flush(struct sandbox *sandbox, bool final)
{
	struct daemon *daemon = sandbox->daemon;
	struct counters *counters = counters_of(sandbox);

	names_flush(sandbox);
	for (uint32_t index = 0; index < REPEAT_SLOTS; index++)
		publish_repeats(sandbox, index, final);
	const uint64_t lost = __atomic_load_n(&counters->lost, __ATOMIC_SEQ_CST);
	if (lost && (final || may_log_losses(sandbox))) {
		sandbox->losses_logged = boot_time_now();
		if (!publish_lost(daemon, sandbox, lost))
			daemon->orphan_losses += lost;
		__atomic_sub_fetch(&counters->lost, lost, __ATOMIC_SEQ_CST);
	}
	if (has_unflushed(counters))
		denials_flush_soon(daemon);
}

static void take_off_queue(struct counters *counters, size_t size)
{
	/* A record that is read again after a crash was taken off before. */
	if (__atomic_load_n(&counters->queued, __ATOMIC_SEQ_CST) >= size)
		__atomic_sub_fetch(&counters->queued, size, __ATOMIC_SEQ_CST);
}

static struct sandbox *counted_under(const struct daemon *daemon, uint32_t handle)
{
	return handle == REQUIRE_HANDLE ? daemon->outside : sandbox_by_handle(daemon, handle);
}

static void take_record(struct daemon *daemon, const struct denial *denial, size_t size)
{
	struct sandbox *sandbox = counted_under(daemon, denial->handle);
	const struct timespec when = wall_time_of(denial->boot_time);

	if (denial->refusal.cause == CAUSE_REPORTED) {
		if (sandbox)
			left_take_record(sandbox, denial, size);
		return;
	}
	if (!sandbox) {
		daemon->orphan_losses++;
		return;
	}
	if (denial->repeat_slot < REPEAT_SLOTS)
		repeated_denial_save(sandbox, denial, size);
	take_off_queue(counters_of(sandbox), size);
	publish_denial(sandbox, denial, 1, &when);
}

/* A bare handle only asks for a look at the sandbox, which settling gives every one. */
static int on_record(void *context, void *bytes, size_t size)
{
	struct daemon *daemon = context;

	if (record_is_whole(bytes, size))
		take_record(daemon, bytes, size);
	if (size != sizeof(uint32_t) || counted_under(daemon, *(const uint32_t *)bytes))
		denials_flush_soon(daemon);
	return --daemon->records_left ? 0 : -EAGAIN;
}

static void read_ring(struct daemon *daemon, size_t most)
{
	daemon->records_left = most;
	ring_buffer__consume(daemon->ring);
}

void denials_drain(struct daemon *daemon)
{
	read_ring(daemon, RECORDS_PER_DRAIN);
	names_drain(daemon);
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *daemon)
{
	(void)source, (void)fd, (void)events;
	read_ring(daemon, RECORDS_PER_TURN);
	return 0;
}

static void flush_log(struct daemon *daemon)
{
	event_log_flush(&daemon->log);
	const int failure = daemon->log.failure;

	if (failure && !daemon->reported_log_failure)
		publish_health(daemon, NULL, false,
			       "Cannot write %s: %s. Enforcement goes on, and denials are counted "
			       "until there is room.",
			       daemon->log.path, strerror(-failure));
	if (!failure && daemon->reported_log_failure)
		publish_health(daemon, NULL, true, "The event log is being written again.");
	daemon->reported_log_failure = failure;
	if (failure)
		denials_flush_soon(daemon);
	else if (daemon->orphan_losses && publish_lost(daemon, NULL, daemon->orphan_losses))
		daemon->orphan_losses = 0;
}

static int on_flush(sd_event_source *source, uint64_t now, void *context)
{
	struct daemon *daemon = context;

	(void)source, (void)now;
	flush_log(daemon);
	denials_flush(daemon->outside, false);
	FOR_EACH_SANDBOX(sandbox, daemon) {
		denials_flush(sandbox, false);
		sandbox_finish_if_gone(sandbox);
	}
	return 0;
}

void denials_flush_soon(struct daemon *daemon)
{
	if (!daemon->flush || sd_event_source_get_enabled(daemon->flush, NULL) > 0)
		return;
	sd_event_source_set_time_relative(daemon->flush, MERGE_FOR_US);
	sd_event_source_set_enabled(daemon->flush, SD_EVENT_ONESHOT);
}

int denials_start(struct daemon *daemon, struct error *error)
{
	daemon->ring = ring_buffer__new(daemon->kernel.denials, on_record, daemon, NULL);
	if (!daemon->ring)
		return fail_errno(error, "cannot open the ring buffer");
	int result = sd_event_add_io(daemon->loop, NULL, ring_buffer__epoll_fd(daemon->ring),
				     EPOLLIN, on_ring, daemon);
	if (result >= 0)
		result = sd_event_add_time_relative(daemon->loop, &daemon->flush, CLOCK_MONOTONIC,
						    0, 1000, on_flush, daemon);
	return result < 0
		       ? fail(error, result, "cannot watch the ring buffer: %s", strerror(-result))
		       : 0;
}

void denials_stop(struct daemon *daemon)
{
	denials_drain(daemon);
	denials_flush(daemon->outside, false);
	FOR_EACH_SANDBOX(sandbox, daemon)
		denials_flush(sandbox, false);
	ring_buffer__free(TAKE(daemon->ring));
}
