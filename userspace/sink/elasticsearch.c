/* The bulk API of Elasticsearch and OpenSearch. An event's hash is its id, so repeats are dropped.
 */
#include "base/machine.h"
#include "sink/http.h"

static void add_line(struct buffer *into, json_t *json)
{
	AUTO_FREE char *line = json_to_line(json);

	buffer_add_text(into, line);
	json_decref(json);
}

/* The record has a member of its own, since Elastic's schema has other uses for `host` or `rule`.
 */
static void encode(const struct record *records, size_t count, struct buffer *into)
{
	AUTO_FREE char *machine = machine_public_id();

	for (const struct record *record = records; record < records + count; record++) {
		const json_t *event = record->event;

		add_line(into,
			 json_pack("{s{sO*}}", "create", "_id", json_object_get(event, "hash")));
		add_line(into, json_pack("{sO sO* s{sO* ss} so}", "@timestamp",
					 json_object_get(event, "time"), "message",
					 json_object_get(event, "message"), "host", "name",
					 json_object_get(event, "host"), "id", machine, "cgfence",
					 json_loads(record->text, 0, NULL)));
	}
}

/* The request's status is 200 whatever became of its documents. */
static void read_answer(const json_t *answer, size_t count, struct receipt *receipt)
{
	const json_t *items = json_object_get(answer, "items");

	if (receipt->status / 100 != 2)
		return;
	receipt->is_foreign = json_array_size(items) != count;
	for (size_t i = 0; i < count && !receipt->is_foreign; i++) {
		const json_t *item = json_object_get(json_array_get(items, i), "create");
		const int status = (int)json_get_integer(item, "status");

		if (status / 100 == 2 || status == STATUS_CONFLICT)
			continue;
		receipt->is_foreign = status <= 0;
		receipt->status = status > 0 ? status : receipt->status;
		receipt->stored = i;
		receipt->words = json_get_text(json_object_get(item, "error"), "reason");
		return;
	}
}

static int send_records(struct delivery *delivery, struct record *records, size_t count)
{
	static const struct http_dialect dialect = {
		.format = { "/logs-cgfence-default/_bulk", "application/x-ndjson",
			    .compresses = true },
		.encode = encode,
		.read_answer = read_answer,
	};

	return http_deliver(delivery, &dialect, records, count);
}

const struct transport elasticsearch_transport = HTTP_TRANSPORT(send_records);
