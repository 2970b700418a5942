/* Keeps a worker for each sink and for the metrics, and does with them as cgfence-monitor says. */
#include <signal.h>
#include <sys/param.h>

#include "base/deadline.h"
#include "base/text.h"
#include "cgfenced/monitor/parts.h"

#define LAST_EVENTS_MS 1000

static int on_news(UNUSED sd_event_source *source, void *context)
{
	struct monitor *monitor = context;

	compactor_look_for_work(monitor);
	FOR_EACH(worker, &monitor->workers)
		feed_wake(&(*worker)->feed);
	monitor_tell(monitor, "log", (struct message){ .json = json_object() });
	return 0;
}

struct monitor *monitor_new(const struct monitor_host *host)
{
	struct monitor *monitor = xcalloc(1, sizeof(*monitor));

	monitor->host = *host;
	monitor->first_counted = host->log->seq + 1;
	if (sd_event_add_defer(main_loop(), &monitor->news, on_news, monitor) < 0)
		abort();
	return monitor;
}

void monitor_notice(struct monitor *monitor)
{
	if (monitor &&
	    (monitor->workers.count || monitor->compactor.seen_first != monitor->host.log->first))
		sd_event_source_set_enabled(monitor->news, SD_EVENT_ONESHOT);
}

static int take_order(void *context, const struct message *message)
{
	struct monitor *monitor = context;
	const json_t *order = message->json;
	const char *op = json_get_text(order, "op");
	AUTO_FREE char *text = json_to_bytes(json_object_get(order, "message"));

	if (text_equal(op, "health") && text)
		monitor_say(monitor, json_is_true(json_object_get(order, "healthy")),
			    json_pack("{ss* sO* sO*}", "sink", json_get_text(order, "sink"),
				      "missed", json_object_get(order, "missed"), "owner",
				      json_object_get(order, "owner")),
			    "%s", text);
	FOR_EACH(each, &monitor->workers) {
		struct worker *worker = *each;

		if (worker->id != json_get_integer(order, "id"))
			continue;
		worker->failures = json_get_integer(order, "failures");
		if (text_equal(op, "start"))
			worker_start(worker, MIN(MAX(json_get_integer(order, "after"), 0),
						 monitor->host.log->seq));
		else if (text_equal(op, "kill") && worker->helper.pid)
			kill(worker->helper.pid, SIGKILL);
		else if (text_equal(op, "state") && worker->is_metrics)
			helper_send(&worker->helper,
				    (struct message){
					    .json = json_incref(json_object_get(order, "state")) });
	}
	return 0;
}

static void free_workers(struct monitor *monitor)
{
	FOR_EACH(worker, &monitor->workers)
		if (*worker)
			worker_free(*worker);
	free(TAKE(monitor->workers.items));
	monitor->workers.count = monitor->workers.capacity = 0;
}

static int apply_settings(sd_event_source *timer, uint64_t now, void *context);

/* The next one goes on from the positions' files. */
static void on_ended(void *context, UNUSED int status, const char *how)
{
	struct monitor *monitor = context;

	free_workers(monitor);
	if (monitor->is_stopping)
		return;
	helper_retry(&monitor->helper, apply_settings, monitor);
	if (monitor->helper.failures == 1)
		monitor_say(monitor, false, NULL, "%s. Sinks and metrics wait for the next one.",
			    how);
}

static struct worker *take_worker(struct monitor *monitor, const char *name)
{
	FOR_EACH(worker, &monitor->workers)
		if (*worker && text_equal(json_get_text((*worker)->settings, "name"), name))
			return TAKE(*worker);
	return NULL;
}

static int apply_settings(UNUSED sd_event_source *timer, UNUSED uint64_t now, void *context)
{
	struct monitor *monitor = context;
	const struct helper_options options = { HELPER_MONITOR, .context = monitor,
						.take = take_order, .ended = on_ended };
	__typeof__(monitor->workers) workers = { 0 };
	struct error error;
	json_t *entry;
	size_t i;

	if (!json_array_size(monitor->wanted)) {
		helper_stop(&monitor->helper);
	} else if (!monitor->helper.pid && helper_start(&monitor->helper, &options, &error) < 0) {
		on_ended(monitor, 0, error.text);
		return 0;
	}
	json_array_foreach(monitor->wanted, i, entry) {
		struct worker *worker = take_worker(monitor, json_get_text(entry, "name"));

		if (worker)
			worker_reconfigure(worker, entry);
		ARRAY_PUSH(&workers, worker ?: worker_new(monitor, entry));
	}
	free_workers(monitor);
	monitor->workers = workers;
	helper_flush(&monitor->helper);
	return 0;
}

void monitor_configure(struct monitor *monitor, const struct monitor_settings *settings)
{
	json_decref(monitor->wanted);
	monitor->wanted = json_copy(settings->sinks) ?: json_array();
	json_array_append(monitor->wanted, settings->metrics);
	apply_settings(NULL, 0, monitor);
	event_log_set_max_size(monitor->host.log, settings->log_size);
	sd_event_source_set_enabled(monitor->news, SD_EVENT_ONESHOT);
}

void monitor_stop(struct monitor **stopped)
{
	struct monitor *monitor = *stopped;
	const int64_t deadline = deadline_in(LAST_EVENTS_MS);

	monitor->is_stopping = true;
	FOR_EACH(worker, &monitor->workers) {
		(*worker)->feed.is_last = !(*worker)->is_metrics;
		feed_wake(&(*worker)->feed);
	}
	monitor_tell(monitor, "stop", (struct message){ .json = json_object() });
	while (monitor->helper.pid && deadline_left(deadline) &&
	       sd_event_run(main_loop(), (uint64_t)deadline_left(deadline) * 1000) >= 0)
		continue;
	helper_stop(&monitor->helper);
	free_workers(monitor);
	compactor_stop(monitor);
	json_decref(monitor->wanted);
	json_decref(monitor->counters);
	sd_event_source_disable_unref(monitor->news);
	free(TAKE(*stopped));
}
