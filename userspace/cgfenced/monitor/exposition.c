/* The metrics in Prometheus's text format. docs/monitoring.md describes them. */
#include <inttypes.h>

#include "base/deadline.h"
#include "base/sentence.h"
#include "cgfenced/monitor/parts.h"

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

static void write_denials(struct family denials, const struct policy_counters *counters)
{
	AUTO_FREE char *policy = label_from(counters->policy);

	for (size_t op = 0; op < OPERATION_COUNT; op++)
		for (size_t verdict = 0; verdict < VERDICT_COUNT; verdict++)
			if (counters->denials[op][verdict])
				buffer_printf(denials.text,
					      "cgfence_%s{policy=\"%s\",op=\"%s\",verdict=\"%s\"} "
					      "%" PRIu64 "\n",
					      denials.name, policy, operation_names[op],
					      verdict_names[verdict],
					      counters->denials[op][verdict]);
}

static void write_counters(const struct counters *counters, struct buffer *text)
{
	struct family each =
		family(text, "denials_total", "counter", "Refusals, by policy and operation.");

	FOR_EACH(policy, &counters->policies)
		write_denials(each, policy);
	each = family(text, "verdicts_total", "counter", "Refusals under any policy.");
	for (size_t i = 0; i < VERDICT_COUNT; i++)
		labelled(each, "verdict", verdict_names[i], counters->verdicts[i]);
	plain(family(text, "lost_events_total", "counter", "Refusals counted but not recorded."),
	      counters->lost);
	each = family(text, "events_total", "counter", "Events logged.");
	for (size_t i = 0; i < EVENT_TYPE_COUNT; i++)
		labelled(each, "type", event_type_names[i], counters->events[i]);
	plain(family(text, "unhealthy_events_total", "counter", "Health events about a fault."),
	      counters->troubles);
}

static uint64_t seconds_behind(const struct sink *sink)
{
	return sink->behind_since == DEADLINE_NEVER
		       ? 0
		       : (uint64_t)(deadline_in(0) - sink->behind_since) / 1000;
}

static void write_sinks(const struct monitor *monitor, struct buffer *text)
{
	struct family each = family(text, "sink_up", "gauge", "0 if its last try failed.");

	FOR_EACH(sink, &monitor->sinks)
		labelled(each, "sink", (*sink)->name, !(*sink)->failures_in_a_row);
	each = family(text, "sink_lag_events", "gauge", "Events not yet known to have arrived.");
	FOR_EACH(sink, &monitor->sinks)
		labelled(each, "sink", (*sink)->name,
			 (uint64_t)(monitor->host.log->seq - (*sink)->done));
	each = family(text, "sink_stalled_seconds", "gauge", "Time behind without progress.");
	FOR_EACH(sink, &monitor->sinks)
		labelled(each, "sink", (*sink)->name, seconds_behind(*sink));
	each = family(text, "sink_failures_total", "counter", "Failed tries to deliver.");
	FOR_EACH(sink, &monitor->sinks)
		labelled(each, "sink", (*sink)->name, (*sink)->failures);
	each = family(text, "sink_missed_events_total", "counter", "Events that will not arrive.");
	FOR_EACH(sink, &monitor->sinks)
		labelled(each, "sink", (*sink)->name, (*sink)->missed);
}

void exposition_write(struct monitor *monitor, struct buffer *into)
{
	const struct vital_signs signs = monitor->host.examine(monitor->host.context);

	labelled(family(into, "build_info", "gauge", "The daemon's version."), "version",
		 CGFENCE_VERSION, 1);
	plain(family(into, "enforcing", "gauge", "1 if a test denial has just proven enforcement."),
	      signs.enforcing);
	plain(family(into, "gateway_up", "gauge", "1 while cgfence-gateway runs."),
	      signs.gateway_up);
	plain(family(into, "log_writable", "gauge", "0 while the event log cannot be written."),
	      !monitor->host.log->failure);
	plain(family(into, "policy_serial", "gauge", "Of the signed bundle in force, or 0."),
	      signs.policy_serial);
	const struct family sandboxes = family(into, "sandboxes", "gauge", "Sandboxes running.");
	labelled(sandboxes, "mode", "enforce", signs.enforcing_sandboxes);
	labelled(sandboxes, "mode", "audit", signs.auditing_sandboxes);
	write_counters(&monitor->counters, into);
	write_sinks(monitor, into);
}
