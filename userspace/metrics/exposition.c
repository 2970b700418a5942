#include "metrics/exposition.h"

#include <inttypes.h>

#include "base/sentence.h"
#include "metrics/counters.h"

struct family {
	struct buffer *text;
	const char *name;
};

static struct family family(struct buffer *text, const char *name, const char *type,
			    const char *help)
{
	buffer_printf(text, "# HELP cgfence_%s %s\n# TYPE cgfence_%s %s\n", name, help, name, type);
	return (struct family){ text, name };
}

static void plain(struct family family, uint64_t value)
{
	buffer_printf(family.text, "cgfence_%s %" PRIu64 "\n", family.name, value);
}

/* For labels that need no escaping. */
static void labelled(struct family family, const char *label, const char *text, uint64_t value)
{
	buffer_printf(family.text, "cgfence_%s{%s=\"%s\"} %" PRIu64 "\n", family.name, label, text,
		      value);
}

static char *label_from(const char *text)
{
	AUTO_FREE char *visible = sentence_for_terminal(text);
	struct buffer label = { 0 };

	for (const char *byte = visible; *byte; byte++) {
		if (*byte == '\\' || *byte == '"')
			buffer_add_byte(&label, '\\');
		buffer_add_byte(&label, *byte);
	}
	return buffer_take(&label);
}

static uint64_t number(const json_t *object, const char *name)
{
	return (uint64_t)json_get_integer(object, name);
}

static void write_denials(struct family denials, const char *policy, const json_t *by_operation)
{
	AUTO_FREE char *label = label_from(policy);

	for (size_t op = 0; op < OPERATION_COUNT; op++) {
		const json_t *by_verdict = json_object_get(by_operation, operation_names[op]);

		for (size_t verdict = 0; verdict < VERDICT_COUNT; verdict++) {
			const uint64_t count = number(by_verdict, verdict_names[verdict]);

			if (count)
				buffer_printf(denials.text,
					      "cgfence_%s{policy=\"%s\",op=\"%s\",verdict=\"%s\"} "
					      "%" PRIu64 "\n",
					      denials.name, label, operation_names[op],
					      verdict_names[verdict], count);
		}
	}
}

static void write_counters(const json_t *counters, struct buffer *text)
{
	const json_t *verdicts = json_object_get(counters, "verdicts");
	const json_t *events = json_object_get(counters, "events");
	struct family each =
		family(text, "denials_total", "counter", "Refusals, by policy and operation.");
	const json_t *denials;
	const char *policy;

	json_object_foreach(json_object_get(counters, "denials"), policy, denials)
		write_denials(each, policy, denials);
	each = family(text, "verdicts_total", "counter", "Refusals under any policy.");
	for (size_t i = 0; i < VERDICT_COUNT; i++)
		labelled(each, "verdict", verdict_names[i], number(verdicts, verdict_names[i]));
	plain(family(text, "lost_events_total", "counter", "Refusals counted but not recorded."),
	      number(counters, "lost"));
	each = family(text, "events_total", "counter", "Events logged.");
	for (size_t i = 0; i < EVENT_TYPE_COUNT; i++)
		labelled(each, "type", event_type_names[i], number(events, event_type_names[i]));
	plain(family(text, "unhealthy_events_total", "counter", "Health events about a fault."),
	      number(counters, "unhealthy"));
}

static void write_sinks(const json_t *sinks, struct buffer *text)
{
	static const struct {
		const char *member, *name, *type, *help;
	} metrics[] = {
		{ "up", "sink_up", "gauge", "0 if its last try failed." },
		{ "lag", "sink_lag_events", "gauge", "Events not yet known to have arrived." },
		{ "stalled", "sink_stalled_seconds", "gauge", "Time behind without progress." },
		{ "failures", "sink_failures_total", "counter", "Failed tries to deliver." },
		{ "missed", "sink_missed_events_total", "counter", "Events that will not arrive." },
	};

	for (size_t i = 0; i < COUNT_OF(metrics); i++) {
		const struct family each =
			family(text, metrics[i].name, metrics[i].type, metrics[i].help);
		const json_t *sink;
		size_t index;

		json_array_foreach(sinks, index, sink)
			labelled(each, "sink", json_get_text(sink, "name"),
				 number(sink, metrics[i].member));
	}
}

void exposition_write(const json_t *state, const json_t *counters, struct buffer *into)
{
	static const char *const gauges[][2] = {
		{ "enforcing", "1 if a test denial has just proven enforcement." },
		{ "problems", "Promises that are not being kept now." },
		{ "gateway_up", "1 while cgfence-gateway runs." },
		{ "log_writable", "0 while the event log cannot be written." },
		{ "policy_serial", "Of the signed bundle in force, or 0." },
		{ "policy_expired", "1 if that bundle has expired." },
	};

	labelled(family(into, "build_info", "gauge", "The daemon's version."), "version",
		 CGFENCE_VERSION, 1);
	for (size_t i = 0; i < COUNT_OF(gauges); i++)
		plain(family(into, gauges[i][0], "gauge", gauges[i][1]),
		      number(state, gauges[i][0]));
	const struct family sandboxes = family(into, "sandboxes", "gauge", "Sandboxes running.");
	labelled(sandboxes, "mode", "enforce", number(state, "enforce"));
	labelled(sandboxes, "mode", "audit", number(state, "audit"));
	write_counters(counters, into);
	write_sinks(json_object_get(state, "sinks"), into);
}
