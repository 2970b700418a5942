/*
 * Each sink has its own place in the log and its own cgfence-sink, which lives while there is
 * something to send. A new one starts after the last event that was reported as done.
 */
#include "monitor/sink.h"

#include <sys/param.h>

#include "base/deadline.h"
#include "base/text.h"
#include "monitor/daemon.h"

#define LONGEST_ASKED_PAUSE 3600

static void note_failure(struct sink_state *sink, const char *problem)
{
	sink->failures++;
	sink->retry = deadline_in(pause_after_failures(++sink->failures_in_a_row) +
				  sink->asked_pause * 1000);
	sink->asked_pause = 0;
	if (sink->failures_in_a_row == 1)
		order_health(false, json_pack("{s:s,s:i}", "sink", sink->name, "owner", 0),
			     "Sink %s cannot deliver: %s. Its events wait in the log.", sink->name,
			     problem);
}

static void take_progress(struct sink_state *sink, const json_t *report, json_int_t newest)
{
	const json_int_t through = json_get_integer(report, "through");
	const json_int_t handled = json_get_integer(report, "handled");

	if (through <= sink->done || through > json_get_integer(report, "fed") || handled < 0 ||
	    handled > through - sink->done) {
		sink->is_cut_off = true;
		order_send(json_pack("{ss sI}", "op", "kill", "id", sink->id));
		return;
	}
	sink->behind_since = through < newest ? deadline_in(0) : DEADLINE_NEVER;
	position_advance(sink, through, handled);
	if (sink->failures_in_a_row)
		order_health(true, json_pack("{s:s}", "sink", sink->name),
			     "Sink %s is delivering again.", sink->name);
	sink->failures_in_a_row = 0;
}

static void take_report(struct sink_state *sink, const json_t *report, json_int_t newest)
{
	char *problem = json_to_bytes(json_object_get(report, "problem"));

	if (json_get_integer(report, "through") || !problem) {
		if (problem)
			SWAP(sink->refusal, problem);
		free(problem);
		take_progress(sink, report, newest);
		return;
	}
	free(sink->problem);
	sink->problem = problem;
	sink->asked_pause = (int)MIN(MAX(json_get_integer(report, "wait"), 0), LONGEST_ASKED_PAUSE);
}

static void take_end(struct sink_state *sink, const json_t *message)
{
	AUTO_FREE char *problem = TAKE(sink->problem);
	AUTO_FREE char *how = json_to_bytes(json_object_get(message, "how"));

	if (how && (problem || sink->is_cut_off || json_get_integer(message, "status")))
		note_failure(sink, problem ?: how);
	sink->is_running = sink->is_cut_off = false;
}

void sink_state_take(struct sink_state *sink, const json_t *message, json_int_t newest)
{
	const char *op = json_get_text(message, "op");

	if (text_equal(op, "report") && !sink->is_cut_off)
		take_report(sink, message, newest);
	else if (text_equal(op, "ended"))
		take_end(sink, message);
	else if (text_equal(op, "skip"))
		position_advance(sink, json_get_integer(message, "through"), 0);
	else if (text_equal(op, "reload"))
		sink->retry = 0;
}

int64_t sink_state_advance(struct sink_state *sink, json_int_t newest)
{
	if (sink->done >= newest)
		return DEADLINE_NEVER;
	if (sink->behind_since == DEADLINE_NEVER)
		sink->behind_since = deadline_in(0);
	if (deadline_left(sink->retry))
		return sink->retry;
	if (!sink->is_running)
		order_send(json_pack("{ss sI sI si}", "op", "start", "id", sink->id, "after",
				     sink->done, "failures", sink->failures_in_a_row));
	sink->is_running = true;
	return DEADLINE_NEVER;
}

struct sink_state sink_state_open(struct message *message, json_int_t newest)
{
	struct sink_state sink = { .id = json_get_integer(message->json, "id"),
				   .name = xstrdup(json_get_text(message->json, "name") ?: ""),
				   .behind_since = DEADLINE_NEVER };

	position_open(&sink, message, newest);
	return sink;
}

json_t *sink_state_describe(const struct sink_state *sink, json_int_t newest)
{
	const bool is_behind = sink->behind_since != DEADLINE_NEVER;
	const json_int_t stalled_ms = is_behind ? deadline_in(0) - sink->behind_since : 0;

	return json_pack("{s:s,s:i,s:I,s:I,s:I,s:I}", "name", sink->name, "up",
			 !sink->failures_in_a_row, "lag", newest - sink->done, "stalled",
			 stalled_ms / 1000, "failures", (json_int_t)sink->failures, "missed",
			 (json_int_t)sink->missed);
}

void sink_state_done(struct sink_state *sink)
{
	close_fd(&sink->position_file);
	free(sink->name);
	free(sink->problem);
	free(sink->refusal);
}
