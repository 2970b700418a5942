#include <stdio.h>
#include <sys/param.h>

#include "base/deadline.h"
#include "base/random.h"
#include "base/text.h"
#include "cgfenced/monitor/parts.h"

#define FIRST_PAUSE_US 1000000ULL
#define MOST_DOUBLINGS 6
#define TIMER_ACCURACY_US 10000
#define FAREWELL_MS 1000

void monitor_say(struct monitor *monitor, bool healthy, json_t *details, const char *format, ...)
{
	json_t *event = event_create("health", NULL, NULL);
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);
	json_object_set_new(event, "healthy", json_boolean(healthy));
	if (details)
		json_object_update_new(event, details);
	event_say(event, "%s", message);
	fprintf(stderr, "cgfenced: %s\n", json_get_text(event, "message"));
	monitor->host.publish(monitor->host.context, event);
}

void monitor_call_in(struct monitor *monitor, sd_event_source **timer, uint64_t microseconds,
		     sd_event_time_handler_t handler, void *context)
{
	*timer = sd_event_source_disable_unref(*timer);
	sd_event_add_time_relative(monitor->host.loop, timer, CLOCK_MONOTONIC, microseconds,
				   TIMER_ACCURACY_US, handler, context);
}

bool timer_is_set(sd_event_source *timer)
{
	return timer && sd_event_source_get_enabled(timer, NULL) > 0;
}

uint64_t pause_after_failures(unsigned int failures)
{
	const uint64_t longest = FIRST_PAUSE_US << MIN(failures - 1, MOST_DOUBLINGS);

	return longest - random_number() % (longest / 2);
}

static int on_news(sd_event_source *source, void *context)
{
	struct monitor *monitor = context;

	(void)source;
	compactor_look_for_work(monitor);
	FOR_EACH(sink, &monitor->sinks)
		sink_wake(*sink);
	return 0;
}

struct monitor *monitor_new(const struct monitor_host *host)
{
	struct monitor *monitor = xcalloc(1, sizeof(*monitor));

	monitor->host = *host;
	monitor->sink_program = helper_open_program(SINK_PROGRAM);
	monitor->metrics_program = helper_open_program(METRICS_PROGRAM);
	monitor->gzip_program = helper_open_program(GZIP_PROGRAM);
	if (sd_event_add_defer(host->loop, &monitor->news, on_news, monitor) < 0)
		abort();
	return monitor;
}

void monitor_notice(struct monitor *monitor, const json_t *event)
{
	if (!monitor)
		return;
	counters_add(&monitor->counters, event);
	if (monitor->sinks.count || monitor->compactor.seen_first != monitor->host.log->first)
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
	const int64_t deadline = deadline_in(FAREWELL_MS);

	FOR_EACH(sink, &monitor->sinks)
		sink_wind_down(*sink);
	FOR_EACH(sink, &monitor->sinks)
		sink_await(*sink, deadline);
	FOR_EACH(sink, &monitor->sinks)
		sink_free(*sink);
	free(monitor->sinks.items);
	metrics_server_stop(monitor);
	compactor_stop(monitor);
	counters_done(&monitor->counters);
	sd_event_source_disable_unref(monitor->news);
	close_fd(&monitor->sink_program);
	close_fd(&monitor->metrics_program);
	close_fd(&monitor->gzip_program);
	free(TAKE(*stopped));
}
