#include "base/deadline.h"
#include "base/text.h"
#include "cgfenced/monitor/parts.h"

#define LAST_EVENTS_MS 1000

static int on_news(sd_event_source *source, void *context)
{
	struct monitor *monitor = context;

	(void)source;
	compactor_look_for_work(monitor);
	feed_wake(&monitor->server.feed);
	FOR_EACH(sink, &monitor->sinks)
		sink_wake(*sink);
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

void monitor_notice(struct monitor *monitor, const json_t *event)
{
	(void)event;
	if (!monitor)
		return;
	if (monitor->sinks.count || monitor->server.port ||
	    monitor->compactor.seen_first != monitor->host.log->first)
		sd_event_source_set_enabled(monitor->news, SD_EVENT_ONESHOT);
}

static struct sink *take_sink(struct monitor *monitor, const char *name)
{
	FOR_EACH(sink, &monitor->sinks)
		if (*sink && text_equal((*sink)->name, name))
			return TAKE(*sink);
	return NULL;
}

void monitor_configure(struct monitor *monitor, const struct monitor_settings *settings)
{
	__typeof__(monitor->sinks) sinks = { 0 };
	json_t *entry;
	size_t i;

	json_array_foreach(settings->sinks, i, entry) {
		struct sink *sink = take_sink(monitor, json_get_text(entry, "name"));

		if (sink)
			sink_reconfigure(sink, entry);
		ARRAY_PUSH(&sinks, sink ?: sink_new(monitor, entry));
	}
	SWAP(monitor->sinks, sinks);
	FOR_EACH(gone, &sinks)
		if (*gone)
			sink_free(*gone);
	free(sinks.items);
	event_log_set_max_size(monitor->host.log, monitor_settings_log_size(settings));
	metrics_server_configure(monitor, settings);
	sd_event_source_set_enabled(monitor->news, SD_EVENT_ONESHOT);
}

void monitor_stop(struct monitor **stopped)
{
	struct monitor *monitor = *stopped;
	const int64_t deadline = deadline_in(LAST_EVENTS_MS);

	monitor->is_stopping = true;
	FOR_EACH(sink, &monitor->sinks)
		sink_wind_down(*sink);
	/* By index, since a reload may end meanwhile. */
	for (size_t i = 0; i < monitor->sinks.count && deadline_left(deadline);)
		if (!monitor->sinks.items[i]->worker.pid ||
		    sd_event_run(main_loop(), (uint64_t)deadline_left(deadline) * 1000) < 0)
			i++;
	FOR_EACH(sink, &monitor->sinks)
		sink_free(*sink);
	free(monitor->sinks.items);
	metrics_server_stop(monitor);
	compactor_stop(monitor);
	json_decref(monitor->counters);
	sd_event_source_disable_unref(monitor->news);
	free(TAKE(*stopped));
}
