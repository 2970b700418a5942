/* cgfence-sink: delivers lines of the log to one collector, until they stop coming or it fails. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/text.h"
#include "eventlog/chain.h"
#include "process/helper_main.h"
#include "sink/transport.h"

#define READ_BYTES (1 << 16)
/* Well under the 1 MiB that nginx takes by default, even once OTLP has wrapped it. */
#define BATCH_BYTES (256 << 10)
#define IDLE_MS 10000
/* How long a collector has to outlive the last event, before that counts as stored. */
#define SILENCE_MS 3000
/* Under a steady flow, the most that a failure makes it send again. */
#define UNCONFIRMED_MS 30000

struct worker {
	struct delivery delivery;
	const struct transport *transport;
	size_t max_size;

	struct buffer input;
	size_t taken; /* of that */
	bool input_ended;

	ARRAY(struct record) batch;
	json_int_t through, handled; /* since the last report */
	int64_t must_confirm;        /* a deadline; DEADLINE_NEVER if nothing sent is in doubt */
};

/* NULL at the deadline, or at the end. */
static const char *next_line(struct worker *worker, int64_t deadline, size_t *ret_length)
{
	for (char chunk[READ_BYTES]; !worker->input_ended;) {
		const char *line = buffer_text(&worker->input) + worker->taken;
		const char *newline = memchr(line, '\n', worker->input.length - worker->taken);
		struct pollfd feed = { .fd = HELPER_FIRST_FD, .events = POLLIN };

		if (newline) {
			*ret_length = (size_t)(newline - line);
			worker->taken += *ret_length + 1;
			return line;
		}
		if (poll(&feed, 1, deadline_left(deadline)) <= 0)
			break;
		const ssize_t got = read(feed.fd, chunk, sizeof(chunk));
		buffer_drop_front(&worker->input, worker->taken);
		buffer_add(&worker->input, chunk, (size_t)MAX(got, 0));
		worker->taken = 0;
		worker->input_ended = got <= 0;
	}
	return NULL;
}

/* Returns the bytes that it added to the batch. */
static size_t take_line(struct worker *worker, const char *line, size_t length)
{
	const json_t *types = json_object_get(worker->delivery.settings, "types");
	const bool as_ocsf = worker->delivery.as_ocsf;
	AUTO(record_done) struct record record = { 0 };

	worker->through = event_line_seq(line);
	if (!record_from_line(line, length, as_ocsf, &record))
		return 0;
	worker->handled++;
	if (types && !json_object_get(types, json_get_text(record.event, "type")))
		return 0;
	while (strlen(record.text) > worker->max_size && record_shorten(&record, as_ocsf))
		continue;
	const size_t size = strlen(record.text);
	ARRAY_PUSH(&worker->batch, record);
	record = (struct record){ 0 };
	return size;
}

/* False if no line came in time. */
static bool gather(struct worker *worker, int patience_ms)
{
	const char *line = NULL;
	size_t length, bytes = 0;

	line = next_line(worker, deadline_in(patience_ms), &length);
	if (!line)
		return false;
	const int64_t deadline = deadline_in(worker->transport->gather_ms);
	for (size_t lines = 1; line; lines++) {
		bytes += take_line(worker, line, length);
		/* Lines of other types must not keep a refused record from having company. */
		line = (worker->batch.count ?: lines) < worker->transport->batch_events &&
				       bytes < BATCH_BYTES
			       ? next_line(worker, deadline, &length)
			       : NULL;
	}
	return true;
}

static void report(json_t *json)
{
	AUTO_MESSAGE struct message message = { .json = json };

	message_send(HELPER_SOCKET_FD, &message, 0);
}

static void report_progress(struct worker *worker)
{
	const struct delivery *delivery = &worker->delivery;

	report(json_pack("{s:I,s:I,s:o}", "through", worker->through, "handled",
			 worker->handled - delivery->refused, "problem",
			 json_from_bytes(delivery->refused ? delivery->refusal.text : NULL)));
	worker->handled = worker->delivery.refused = 0;
	worker->must_confirm = DEADLINE_NEVER;
}

static int send_batch(struct worker *worker)
{
	const struct transport *transport = worker->transport;
	const size_t count = worker->batch.count;
	const int result =
		count ? transport->send(&worker->delivery, worker->batch.items, count) : 0;

	FOR_EACH(record, &worker->batch)
		record_done(record);
	worker->batch.count = 0;
	if (count && transport->confirm && worker->must_confirm == DEADLINE_NEVER)
		worker->must_confirm = deadline_in(UNCONFIRMED_MS);
	if (result == 0 && worker->must_confirm == DEADLINE_NEVER)
		report_progress(worker);
	return result;
}

static int confirm(struct worker *worker)
{
	const int result = worker->transport->confirm(&worker->delivery);

	if (result == 0)
		report_progress(worker);
	return result;
}

static int deliver(struct worker *worker)
{
	int result = 0;

	while (result == 0) {
		const bool in_doubt = worker->must_confirm != DEADLINE_NEVER;

		if (in_doubt && deadline_left(worker->must_confirm) == 0) {
			poll(NULL, 0, SILENCE_MS);
			result = confirm(worker);
		} else if (gather(worker, in_doubt ? SILENCE_MS : IDLE_MS)) {
			result = send_batch(worker);
		} else if (in_doubt && !worker->input_ended) {
			result = confirm(worker);
		} else {
			break;
		}
	}
	return result;
}

static const struct transport *choose_transport(const json_t *settings)
{
	const char *type = json_get_text(settings, "type");

	if (text_equal(type, "syslog"))
		return text_equal(json_get_text(settings, "scheme"), "udp")
			       ? &syslog_datagram_transport
			       : &syslog_stream_transport;
	return text_equal(type, "journald")        ? &journal_transport
	       : text_equal(type, "otlp")          ? &otlp_transport
	       : text_equal(type, "splunk")        ? &splunk_transport
	       : text_equal(type, "elasticsearch") ? &elasticsearch_transport
						   : &webhook_transport;
}

static void worker_done(struct worker *worker)
{
	json_decref(worker->delivery.settings);
	buffer_done(&worker->input);
	free(worker->batch.items);
}

int main(UNUSED int count, char **arguments)
{
	AUTO(worker_done) struct worker worker = { .must_confirm = DEADLINE_NEVER };
	size_t length;

	helper_enter(HELPER_SINK, arguments);
	const char *first_line = next_line(&worker, DEADLINE_NEVER, &length);
	json_t *settings = first_line ? json_loadb(first_line, length, 0, NULL) : NULL;
	if (!settings)
		return EXIT_FAILURE;
	const struct transport *transport = worker.transport = choose_transport(settings);
	worker.delivery.settings = settings;
	worker.delivery.as_ocsf = text_equal(json_get_text(settings, "format"), "ocsf");
	worker.max_size = MIN((size_t)json_get_integer(settings, "max_size")
				      ?: transport->default_max_size ?: SIZE_MAX,
			      transport->largest_max_size ?: SIZE_MAX);

	const int result = deliver(&worker);
	if (result < 0)
		report(json_pack("{s:o,s:I}", "problem",
				 json_from_bytes(worker.delivery.error.text), "wait",
				 worker.delivery.asked_pause));
	transport->close();
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
