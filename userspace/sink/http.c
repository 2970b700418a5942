/*
 * No status says whether a record or the collector is at fault. So a record is given up only when
 * the collector is seen to take something else, and otherwise all wait for it.
 */
#include "sink/http.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

/* A record that is refused at this size is not refused for its size. */
#define SMALL_RECORD_BYTES 2048
/* Loki refuses what is an hour behind its stream. */
#define OLD_SECONDS 1800
/* Failures in a row after which, and after each further such number, the records are looked into.
 */
#define FAILURES_FOR_A_LOOK 3
#define FAILURES_FOR_A_LOOK_IF_BUSY 9
/* How often each answer must recur, where a collector that is merely unsteady could give it. */
#define STEADY_ANSWERS 3

struct batch {
	struct delivery *delivery;
	const struct http_dialect *dialect;
	const struct record *last;
};

static bool is_success(struct receipt receipt)
{
	return receipt.status / 100 == 2 && !receipt.is_foreign;
}

static void note_refusal(struct delivery *delivery, json_int_t count, const struct error *why)
{
	delivery->refused += count;
	delivery->refusal = *why;
}

/* Leaves what was wrong in the delivery's error. */
static struct receipt post(const struct batch *batch, const struct record *records, size_t count)
{
	struct delivery *delivery = batch->delivery;
	AUTO_BUFFER struct buffer body = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };

	batch->dialect->encode(records, count, &body);
	struct receipt receipt = { .status = http_post(delivery, &batch->dialect->format, &body,
						       &answer) };
	if (receipt.status < 0)
		return receipt;
	json_auto_t *json = json_loadb(buffer_text(&answer), answer.length, 0, NULL);
	if (batch->dialect->read_answer)
		batch->dialect->read_answer(json, count, &receipt);
	const char *words = TAKE(receipt.words);
	AUTO_FREE char *excerpt = http_excerpt(delivery->settings, words ?: buffer_text(&answer),
					       words ? strlen(words) : answer.length);
	error_set(&delivery->error, "the collector answers with status %d%s%s%s", receipt.status,
		  receipt.is_foreign ? ", but not in this sink's protocol" : "",
		  *excerpt ? ": " : "", excerpt);
	return receipt;
}

/* Whether the answer is the same each time. */
static bool always(const struct batch *batch, bool succeeds, const struct record *record, int times)
{
	while (times && is_success(post(batch, record, record ? 1 : 0)) == succeeds)
		times--;
	return !times;
}

static bool blames_the_request(int status)
{
	return status == STATUS_BAD_REQUEST || status == STATUS_TOO_LARGE ||
	       status == STATUS_UNPROCESSABLE;
}

/* Firewalls answer 403 to some texts or hang up, and a parser that crashes gives 500. */
static bool is_worth_a_look(const struct delivery *delivery, int status)
{
	const json_int_t failures = json_get_integer(delivery->settings, "failures");
	const int period =
		status == STATUS_BUSY ? FAILURES_FOR_A_LOOK_IF_BUSY : FAILURES_FOR_A_LOOK;

	return blames_the_request(status) || (status != -EIO && failures && failures % period == 0);
}

/* Something that the collector takes although it refuses the record, or NULL. */
static const struct record *find_witness(const struct batch *batch, const struct record *refused,
					 const struct record *stub, int times)
{
	if (refused != batch->last && always(batch, true, batch->last, times))
		return batch->last;
	return always(batch, true, stub, times) ? stub : NULL;
}

enum fault {
	FAULT_OF_COLLECTOR,
	FAULT_OF_RECORD,
	FAULT_GONE,
};

static enum fault find_fault(const struct batch *batch, const struct record *record, int status)
{
	const bool is_plain = blames_the_request(status);
	const int times = is_plain ? 1 : STEADY_ANSWERS;
	AUTO(record_done) struct record stub = record_stub(record, batch->delivery->as_ocsf);

	if (is_plain && batch->dialect->takes_nothing && always(batch, true, NULL, 1))
		return FAULT_OF_RECORD;
	const struct record *witness = find_witness(batch, record, &stub, times);
	if (!witness)
		return FAULT_OF_COLLECTOR;
	/* It may have mended in between. */
	if (!always(batch, false, record, times))
		return FAULT_GONE;
	return is_plain || always(batch, true, witness, times) ? FAULT_OF_RECORD
							       : FAULT_OF_COLLECTOR;
}

/* Returns whether any was old. Its own time stays in its text. */
static bool renew_times(struct record *records, size_t count)
{
	const int64_t now = (int64_t)time(NULL) * 1000000;
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		if (llabs(now - records[i].microseconds) < OLD_SECONDS * 1000000LL)
			continue;
		records[i].microseconds = now;
		any = true;
	}
	return any;
}

static int deliver_part(const struct batch *batch, struct record *records, size_t count)
{
	struct delivery *delivery = batch->delivery;
	const struct receipt receipt = post(batch, records, count);
	const struct error why = delivery->error;
	const json_int_t asked_pause = delivery->asked_pause;

	if (is_success(receipt)) {
		if (receipt.rejected > 0)
			note_refusal(delivery, MIN(receipt.rejected, (json_int_t)count), &why);
		return 0;
	}
	if (!is_worth_a_look(delivery, receipt.status))
		return -EIO;
	if (receipt.stored && receipt.stored < count)
		return deliver_part(batch, records + receipt.stored, count - receipt.stored);
	if (batch->dialect->limits_age && blames_the_request(receipt.status) &&
	    renew_times(records, count))
		return deliver_part(batch, records, count);
	if (count > 1)
		return deliver_part(batch, records, count / 2)
			       ?: deliver_part(batch, records + count / 2, count - count / 2);
	if (blames_the_request(receipt.status) && strlen(records->text) > SMALL_RECORD_BYTES &&
	    record_shorten(records, delivery->as_ocsf))
		return deliver_part(batch, records, 1);

	const enum fault fault = find_fault(batch, records, receipt.status);
	if (fault == FAULT_OF_RECORD)
		note_refusal(delivery, 1, &why);
	delivery->error = why;
	delivery->asked_pause = asked_pause;
	return fault == FAULT_OF_COLLECTOR ? -EIO : 0;
}

int http_deliver(struct delivery *delivery, const struct http_dialect *dialect,
		 struct record *records, size_t count)
{
	return deliver_part(&(struct batch){ delivery, dialect, records + count - 1 }, records,
			    count);
}
