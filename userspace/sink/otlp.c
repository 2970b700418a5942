/* OTLP/HTTP logs in JSON. The body of each is the record, and a few members are attributes too. */
#include <time.h>

#include "base/machine.h"
#include "base/sentence.h"
#include "base/text.h"
#include "sink/http.h"

static const char *const attribute_names[][2] = {
	{ "seq", "cgfence.seq" },
	{ "hash", "log.record.uid" },
	{ "type", "cgfence.type" },
	{ "sandbox", "cgfence.sandbox" },
	{ "policy", "cgfence.policy" },
	{ "verdict", "cgfence.verdict" },
	{ "op", "cgfence.op" },
	{ "target", "cgfence.target" },
	{ "count", "cgfence.count" },
	{ "pid", "process.pid" },
	{ "exe", "process.executable.path" },
};

static const struct {
	int number;
	const char *text;
} severities[] = {
	[SEVERITY_ERROR] = { 17, "ERROR" },
	[SEVERITY_WARNING] = { 13, "WARN" },
	[SEVERITY_NOTICE] = { 10, "INFO2" },
	[SEVERITY_INFO] = { 9, "INFO" },
};

static json_t *text_attribute(const char *key, const char *text)
{
	AUTO_FREE char *safe = sentence_for_terminal(text ?: "");

	return json_pack("{s:s,s:{s:s}}", "key", key, "value", "stringValue", safe);
}

static json_t *attributes_of(const json_t *event)
{
	json_t *attributes = json_array();

	for (size_t i = 0; i < COUNT_OF(attribute_names); i++) {
		const json_t *value = json_object_get(event, attribute_names[i][0]);
		const char *key = attribute_names[i][1];

		if (json_is_string(value))
			json_array_append_new(attributes,
					      text_attribute(key, json_string_value(value)));
		if (json_is_integer(value))
			json_array_append_new(
				attributes,
				json_pack("{s:s,s:{s:o}}", "key", key, "value", "intValue",
					  json_sprintf("%lld", json_integer_value(value))));
	}
	return attributes;
}

static json_t *log_record_of(const struct record *record)
{
	const enum severity severity = event_severity(record->event);
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return json_pack(
		"{s:o,s:o,s:i,s:s,s:o,s:{s:s},s:o}", "timeUnixNano",
		json_sprintf("%lld000", (long long)record->microseconds), "observedTimeUnixNano",
		json_sprintf("%lld%09ld", (long long)now.tv_sec, now.tv_nsec), "severityNumber",
		severities[severity].number, "severityText", severities[severity].text, "eventName",
		json_sprintf("cgfence.%s", json_get_text(record->event, "type")), "body",
		"stringValue", record->text, "attributes", attributes_of(record->event));
}

static json_t *resource_logs_of(const char *host, json_t *log_records)
{
	AUTO_FREE char *machine = machine_public_id();
	/* Loki makes a stream of each. Clones may share either part. */
	AUTO_FREE char *instance = xasprintf("%s-%.8s", host ?: "", machine);

	return json_pack("{s:{s:[ooooo]},s:[{s:{s:s},s:o}]}", "resource", "attributes",
			 text_attribute("service.name", "cgfence"),
			 text_attribute("service.version", CGFENCE_VERSION),
			 text_attribute("service.instance.id", instance),
			 text_attribute("host.name", host), text_attribute("host.id", machine),
			 "scopeLogs", "scope", "name", "cgfence", "logRecords", log_records);
}

static void encode(const struct record *records, size_t count, struct buffer *into)
{
	json_t *resources = json_array(), *log_records = NULL;
	json_auto_t *request = json_pack("{s:o}", "resourceLogs", resources);

	for (size_t i = 0; i < count; i++) {
		const char *host = json_get_text(records[i].event, "host");

		if (!i || !text_equal(host, json_get_text(records[i - 1].event, "host"))) {
			log_records = json_array();
			json_array_append_new(resources, resource_logs_of(host, log_records));
		}
		json_array_append_new(log_records, log_record_of(&records[i]));
	}
	AUTO_FREE char *text = json_to_line(request);
	buffer_add_text(into, text);
}

static void read_answer(const json_t *answer, UNUSED size_t count, struct receipt *receipt)
{
	const json_t *partial = json_object_get(answer, "partialSuccess");
	const json_t *rejected = json_object_get(partial, "rejectedLogRecords");

	receipt->rejected = json_is_string(rejected)
				    ? strtoll(json_string_value(rejected), NULL, 10)
				    : json_integer_value(rejected);
	receipt->words = json_get_text(partial, "errorMessage") ?: json_get_text(answer, "message");
}

static int send_records(struct delivery *delivery, struct record *records, size_t count)
{
	static const struct http_dialect dialect = {
		.format = { "/v1/logs", "application/json", .compresses = true },
		.takes_nothing = true,
		.limits_age = true,
		.encode = encode,
		.read_answer = read_answer,
	};

	return http_deliver(delivery, &dialect, records, count);
}

const struct transport otlp_transport = HTTP_TRANSPORT(send_records);
