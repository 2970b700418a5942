/* cgfence-monitor: keeps the sinks' positions, and says when each worker is to be started. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>

#include "base/deadline.h"
#include "base/text.h"
#include "monitor/daemon.h"
#include "monitor/metrics.h"
#include "monitor/sink.h"
#include "process/helper_main.h"

/* So that it cannot fill the disk through a position's file. */
#define MOST_FILE_BYTES 4096

static ARRAY(struct sink_state) sinks;
static struct metrics_state metrics;
static json_int_t newest;
static bool is_stopping;

static json_t *gauges_of(const json_t *status)
{
	const json_int_t auditing = json_get_integer(status, "auditing");

	return json_pack("{si si si sI si sI sI sI}", "enforcing",
			 json_is_true(json_object_get(status, "enforcing")), "gateway_up",
			 json_is_true(json_object_get(status, "gateway")), "log_writable",
			 !json_get_text(status, "log_problem"), "policy_serial",
			 json_get_integer(status, "policy_serial"), "policy_expired",
			 json_is_true(json_object_get(status, "policy_expired")), "problems",
			 (json_int_t)json_array_size(json_object_get(status, "problems")),
			 "enforce", json_get_integer(status, "sandboxes") - auditing, "audit",
			 auditing);
}

static void answer_state(const json_t *message)
{
	json_auto_t *state = gauges_of(json_object_get(message, "status"));
	json_t *list = json_array();

	FOR_EACH(sink, &sinks)
		json_array_append_new(list, sink_state_describe(sink, newest));
	json_object_update_new(state, json_pack("{sI so}", "seq", newest, "sinks", list));
	order_send(json_pack("{ss sI sO}", "op", "state", "id", json_get_integer(message, "id"),
			     "state", state));
}

/* Each sink sends what is left, unless it is failing. */
static void wind_down(void)
{
	FOR_EACH(sink, &sinks)
		if (!sink->failures_in_a_row)
			sink_state_advance(sink, newest);
	is_stopping = true;
}

static void take_for_worker(const json_t *message, const char *op)
{
	const json_int_t id = json_get_integer(message, "id");
	size_t kept = 0;

	if (id == metrics.id && text_equal(op, "ended") && !is_stopping)
		metrics_state_take_end(&metrics, message);
	if (id == metrics.id && text_equal(op, "drop"))
		metrics_state_done(&metrics);
	FOR_EACH(sink, &sinks) {
		if (sink->id == id && is_stopping && text_equal(op, "ended"))
			sink->is_running = false;
		else if (sink->id == id)
			sink_state_take(sink, message, newest);
		if (sink->id == id && text_equal(op, "drop"))
			sink_state_done(sink);
		else
			sinks.items[kept++] = *sink;
	}
	sinks.count = kept;
}

static void take(struct message *message)
{
	const char *op = json_get_text(message->json, "op");

	newest = json_get_integer(message->json, "seq");
	if (text_equal(op, "sink"))
		ARRAY_PUSH(&sinks, sink_state_open(message, newest));
	else if (text_equal(op, "metrics"))
		metrics_state_open(&metrics, message->json);
	else if (text_equal(op, "state"))
		answer_state(message->json);
	else if (text_equal(op, "stop"))
		wind_down();
	else
		take_for_worker(message->json, op);
}

/* Returns when something is next due. */
static int64_t advance(void)
{
	int64_t next = metrics_state_advance(&metrics);

	FOR_EACH(sink, &sinks) {
		next = deadline_earlier(next, position_announce(sink));
		next = deadline_earlier(next, sink_state_advance(sink, newest));
	}
	return next;
}

static bool has_finished(void)
{
	FOR_EACH(sink, &sinks)
		if (sink->is_running)
			return false;
	return is_stopping;
}

int main(UNUSED int count, char **arguments)
{
	int result = 0;

	helper_enter(HELPER_MONITOR, arguments);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ MOST_FILE_BYTES, MOST_FILE_BYTES });
	while ((result == 0 || result == -EAGAIN) && !has_finished()) {
		AUTO_MESSAGE struct message message = { 0 };

		poll(&(struct pollfd){ HELPER_SOCKET_FD, POLLIN, 0 }, 1,
		     is_stopping ? -1 : deadline_left(advance()));
		result = message_receive(HELPER_SOCKET_FD, true, &message);
		if (result == 0)
			take(&message);
	}
	return result == 0 || result == -EPIPE ? EXIT_SUCCESS : EXIT_FAILURE;
}
