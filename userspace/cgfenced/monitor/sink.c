/*
 * Each sink has its own place in the log and its own cgfence-sink, which lives while there is
 * something to send. A new one starts after the last event that was reported as done.
 */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/deadline.h"
#include "cgfenced/monitor/parts.h"
#include "cgfenced/settings/sink_files.h"

#define PROBLEM_BYTES 300
#define LONGEST_ASKED_PAUSE 3600

static struct event_log *log_of(const struct sink *sink)
{
	return sink->monitor->host.log;
}

static void stop_worker(struct sink *sink)
{
	feed_close(&sink->feed);
	helper_stop(&sink->worker);
	free(TAKE(sink->problem));
}

static int on_retry(sd_event_source *source, uint64_t now, void *sink)
{
	(void)source, (void)now;
	sink_wake(sink);
	return 0;
}

static void note_failure(struct sink *sink, const char *problem)
{
	const uint64_t pause = pause_after_failures(++sink->failures_in_a_row);

	sink->failures++;
	timer_set(&sink->retry, pause + sink->asked_pause * 1000000, on_retry, sink);
	sink->asked_pause = 0;
	if (sink->failures_in_a_row == 1)
		monitor_say(sink->monitor, false, json_pack("{s:s}", "sink", sink->name),
			    "Sink %s cannot deliver: %s. Its events wait in the log.", sink->name,
			    problem);
}

static int take_progress(struct sink *sink, const json_t *report)
{
	const json_int_t through = json_get_integer(report, "through");
	const json_int_t handled = json_get_integer(report, "handled");

	if (through <= sink->done || through > sink->feed.replay.after || handled < 0 ||
	    handled > through - sink->done)
		return -EBADMSG;
	sink->behind_since = through < log_of(sink)->seq ? deadline_in(0) : DEADLINE_NEVER;
	position_advance(sink, through, handled);
	if (sink->failures_in_a_row)
		monitor_say(sink->monitor, true, json_pack("{s:s}", "sink", sink->name),
			    "Sink %s is delivering again.", sink->name);
	sink->failures_in_a_row = 0;
	return 0;
}

static int take_report(void *context, const struct message *message)
{
	struct sink *sink = context;
	AUTO_FREE char *problem = json_to_bytes(json_object_get(message->json, "problem"));

	if (!problem)
		return take_progress(sink, message->json);
	free(sink->problem);
	sink->problem = xstrndup(problem, PROBLEM_BYTES);
	sink->asked_pause =
		(uint64_t)MIN(MAX(json_get_integer(message->json, "wait"), 0), LONGEST_ASKED_PAUSE);
	return 0;
}

static void on_ended(void *context, int status, const char *how)
{
	struct sink *sink = context;
	AUTO_FREE char *problem = TAKE(sink->problem);

	stop_worker(sink);
	if (sink->monitor->is_stopping)
		return;
	if (problem || status)
		note_failure(sink, problem ?: how);
	else
		sink_wake(sink);
}

static int start_worker(struct sink *sink, struct error *error)
{
	const struct event_log *log = log_of(sink);
	const json_int_t oldest =
		sink->done + 1 < log->first ? MIN(event_log_oldest_seq(log), log->seq) : 0;

	if (oldest > sink->done + 1)
		position_advance(sink, oldest - 1, 0);
	json_auto_t *settings = sink_files_load(sink->settings, error);
	if (!settings)
		return -EINVAL;
	AUTO_CLOSE int lines = feed_open(&sink->feed, log, sink->done);
	if (lines < 0)
		return fail(error, lines, "cannot start cgfence-sink: %s", strerror(-lines));
	AUTO_FREE char *first_line = json_to_line(settings);
	buffer_add_text(&sink->feed.outgoing, first_line);
	const struct helper_options options = { HELPER_SINK, .fds = { lines }, .context = sink,
						.take = take_report, .ended = on_ended };
	return helper_start(&sink->worker, &options, error);
}

void sink_wake(struct sink *sink)
{
	struct error error;

	if (sink->done >= log_of(sink)->seq)
		return;
	if (sink->behind_since == DEADLINE_NEVER)
		sink->behind_since = deadline_in(0);
	if (sink->worker.pid) {
		feed_wake(&sink->feed);
	} else if (!timer_is_set(sink->retry) && start_worker(sink, &error) < 0) {
		stop_worker(sink);
		note_failure(sink, error.text);
	}
}

void sink_reconfigure(struct sink *sink, json_t *settings)
{
	json_auto_t *old = sink->settings;

	if (!json_equal(old, settings))
		stop_worker(sink);
	sink->settings = json_incref(settings);
	sink->name = json_get_text(settings, "name");
	sink->retry = sd_event_source_disable_unref(sink->retry);
}

struct sink *sink_new(struct monitor *monitor, json_t *settings)
{
	struct sink *sink = xcalloc(1, sizeof(*sink));

	*sink = (struct sink){ .monitor = monitor, .behind_since = DEADLINE_NEVER };
	sink_reconfigure(sink, settings);
	position_open(sink);
	return sink;
}

void sink_wind_down(struct sink *sink)
{
	if (!sink->failures_in_a_row)
		sink_wake(sink);
	sink->feed.is_last = true;
	feed_wake(&sink->feed);
}

json_t *sink_describe(const struct sink *sink)
{
	const bool is_behind = sink->behind_since != DEADLINE_NEVER;
	const json_int_t stalled_ms = is_behind ? deadline_in(0) - sink->behind_since : 0;

	return json_pack("{s:s,s:i,s:I,s:I,s:I,s:I}", "name", sink->name, "up",
			 !sink->failures_in_a_row, "lag", log_of(sink)->seq - sink->done, "stalled",
			 stalled_ms / 1000, "failures", (json_int_t)sink->failures, "missed",
			 (json_int_t)sink->missed);
}

void sink_free(struct sink *sink)
{
	stop_worker(sink);
	sd_event_source_disable_unref(sink->retry);
	sd_event_source_disable_unref(sink->announcement);
	close_fd(&sink->position_file);
	json_decref(sink->settings);
	free(sink);
}
