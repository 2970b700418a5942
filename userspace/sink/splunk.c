/* Splunk's HTTP Event Collector: an envelope for each record, one after another. */
#include "base/machine.h"
#include "sink/http.h"

static void encode(const struct record *records, size_t count, struct buffer *into)
{
	AUTO_FREE char *machine = machine_public_id();

	for (const struct record *record = records; record < records + count; record++) {
		AUTO_FREE char *host = json_dumps(json_object_get(record->event, "host"),
						  JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

		buffer_printf(into,
			      "{\"time\":%lld.%06lld,\"host\":%s,\"source\":\"cgfence\","
			      "\"sourcetype\":\"cgfence\",\"fields\":{\"host_id\":\"%s\"},"
			      "\"event\":%s}\n",
			      (long long)record->microseconds / 1000000,
			      (long long)record->microseconds % 1000000, host ?: "\"\"", machine,
			      record->text);
	}
}

/* It indexes the events up to the first invalid one, and none from there on. */
static void read_answer(const json_t *answer, size_t count, struct receipt *receipt)
{
	const json_t *code = json_object_get(answer, "code");
	const json_int_t invalid = json_get_integer(answer, "invalid-event-number");

	receipt->stored = invalid > 0 && invalid < (json_int_t)count ? (size_t)invalid : 0;
	/* Such as the login page of Splunk's web interface. */
	if (receipt->status / 100 == 2 && !json_is_integer(code))
		receipt->is_foreign = true;
}

static int send_records(struct delivery *delivery, struct record *records, size_t count)
{
	static const struct http_dialect dialect = {
		.format = { "/services/collector/event", "application/json", .compresses = true },
		.encode = encode,
		.read_answer = read_answer,
	};

	return http_deliver(delivery, &dialect, records, count);
}

const struct transport splunk_transport = HTTP_TRANSPORT(send_records);
