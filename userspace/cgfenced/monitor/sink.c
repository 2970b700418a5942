/*
 * Each sink has its own place in the log and its own cgfence-sink, which lives while there is
 * something to send. A new one starts after the last event that was reported as done.
 */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/deadline.h"
#include "cgfenced/monitor/parts.h"

#define PROBLEM_BYTES 300
#define LONGEST_ASKED_PAUSE 3600
/* Bounds the work of a stop. */
#define FAREWELL_STEPS 16

static struct event_log *log_of(const struct sink *sink)
{
	return sink->monitor->host.log;
}

/* Returns its wait status. */
static int dismiss_worker(struct sink *sink)
{
	sink->feed_watch = sd_event_source_disable_unref(sink->feed_watch);
	close_fd(&sink->feed);
	replay_done(&sink->replay);
	buffer_done(&sink->outgoing);
	sink->sent = 0;
	return helper_stop(&sink->worker);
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
	monitor_call_in(sink->monitor, &sink->retry, pause + sink->asked_pause * 1000000, on_retry,
			sink);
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

	if (through <= sink->done || through > sink->replay.after || handled < 0 ||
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

/* Fails once the worker has ended, or has said something impossible. */
static int take_report(struct sink *sink)
{
	AUTO_MESSAGE struct message message = { 0 };
	const int result = message_receive(sink->worker.line, false, &message);

	if (result < 0)
		return result == -EAGAIN ? 0 : result;
	AUTO_FREE char *problem = json_to_bytes(json_object_get(message.json, "problem"));
	if (!problem)
		return take_progress(sink, message.json);
	free(sink->problem);
	sink->problem = xstrndup(problem, PROBLEM_BYTES);
	sink->asked_pause =
		(uint64_t)MIN(MAX(json_get_integer(message.json, "wait"), 0), LONGEST_ASKED_PAUSE);
	return 0;
}

static int on_report(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct sink *sink = context;

	(void)source, (void)fd, (void)events;
	if (take_report(sink) == 0)
		return 0;
	const int status = dismiss_worker(sink);
	AUTO_FREE char *problem = TAKE(sink->problem);
	if (!problem && status)
		problem = helper_describe_end(SINK_PROGRAM, status);
	if (problem)
		note_failure(sink, problem);
	else
		sink_wake(sink);
	return 0;
}

/* One stretch of the log at most. Returns whether there may be more to send. */
static bool feed_some(struct sink *sink)
{
	const bool caught_up = !sink->outgoing.length &&
			       replay_step(&sink->replay, log_of(sink), NULL, &sink->outgoing);

	if (!sink->outgoing.length)
		return !caught_up;
	const ssize_t sent = send(sink->feed, sink->outgoing.data + sink->sent,
				  sink->outgoing.length - sink->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (sent < 0)
		return errno == EAGAIN;
	sink->sent += (size_t)sent;
	if (sink->sent == sink->outgoing.length) {
		buffer_done(&sink->outgoing);
		sink->sent = 0;
	}
	return sink->outgoing.length || sink->replay.after < log_of(sink)->seq;
}

static int on_feed(sd_event_source *source, int fd, uint32_t events, void *sink)
{
	(void)fd, (void)events;
	return feed_some(sink) ? 0 : sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static int spawn_worker(struct sink *sink, struct error *error)
{
	const struct monitor *monitor = sink->monitor;
	const json_int_t oldest =
		sink->done + 1 < log_of(sink)->first
			? MIN(event_log_oldest_seq(log_of(sink)), log_of(sink)->seq)
			: 0;
	json_auto_t *settings = NULL;
	int pair[2];

	if (oldest > sink->done + 1)
		position_advance(sink, oldest - 1, 0);
	if (sink_settings_load(sink->settings, &settings, error) < 0)
		return -EINVAL;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(error, "cannot start " SINK_PROGRAM);
	AUTO_CLOSE int far_end = pair[1];
	AUTO_FREE char *first_line = json_to_line(settings);
	sink->feed = pair[0];
	buffer_add_text(&sink->outgoing, first_line);
	replay_start(&sink->replay, log_of(sink), sink->done, NULL);
	const int result = helper_start(
		&sink->worker,
		&(struct helper_plan){ SINK_PROGRAM, monitor->sink_program, .fds = { far_end },
				       .drops_root = monitor->host.drops_root });
	return result < 0 ? fail(error, result,
				 "cannot start PREFIX/libexec/cgfence/" SINK_PROGRAM ": %s",
				 strerror(-result))
			  : 0;
}

static int watch_worker(struct sink *sink, struct error *error)
{
	sd_event *loop = sink->monitor->host.loop;
	const int result = helper_watch(&sink->worker, loop, on_report, sink)
				   ?: sd_event_add_io(loop, &sink->feed_watch, sink->feed, EPOLLOUT,
						      on_feed, sink);

	return result < 0
		       ? fail(error, result, "cannot watch " SINK_PROGRAM ": %s", strerror(-result))
		       : 0;
}

void sink_wake(struct sink *sink)
{
	struct error error;

	if (sink->done >= log_of(sink)->seq)
		return;
	if (sink->behind_since == DEADLINE_NEVER)
		sink->behind_since = deadline_in(0);
	if (sink->worker.pid) {
		sd_event_source_set_enabled(sink->feed_watch, SD_EVENT_ON);
	} else if (!timer_is_set(sink->retry) &&
		   (spawn_worker(sink, &error) ?: watch_worker(sink, &error)) < 0) {
		dismiss_worker(sink);
		note_failure(sink, error.text);
	}
}

void sink_reconfigure(struct sink *sink, json_t *settings)
{
	json_auto_t *old = sink->settings;

	if (!json_equal(old, settings)) {
		dismiss_worker(sink);
		free(TAKE(sink->problem));
	}
	sink->settings = json_incref(settings);
	sink->name = json_get_text(settings, "name");
	sink->retry = sd_event_source_disable_unref(sink->retry);
}

struct sink *sink_new(struct monitor *monitor, json_t *settings)
{
	struct sink *sink = xcalloc(1, sizeof(*sink));

	*sink = (struct sink){ .monitor = monitor, .feed = -1, .behind_since = DEADLINE_NEVER };
	sink_reconfigure(sink, settings);
	position_open(sink);
	return sink;
}

void sink_wind_down(struct sink *sink)
{
	struct error ignored;

	if (!sink->worker.pid && (sink->done >= log_of(sink)->seq || sink->failures_in_a_row ||
				  spawn_worker(sink, &ignored) < 0))
		return;
	for (int step = 0; step < FAREWELL_STEPS && feed_some(sink);)
		step++;
	shutdown(sink->feed, SHUT_WR);
}

void sink_await(struct sink *sink, int64_t deadline)
{
	while (helper_await(&sink->worker, deadline) && take_report(sink) == 0)
		continue;
}

void sink_free(struct sink *sink)
{
	dismiss_worker(sink);
	sd_event_source_disable_unref(sink->retry);
	sd_event_source_disable_unref(sink->announcement);
	close_fd(&sink->position_file);
	json_decref(sink->settings);
	free(sink->problem);
	free(sink);
}
