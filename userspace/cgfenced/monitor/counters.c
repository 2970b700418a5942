#include "cgfenced/monitor/counters.h"

#include "base/text.h"
#include "cgfence/limits.h"

#define NO_POLICY "(none)"
#define OTHER_POLICIES "(other)"

const char *const operation_names[OPERATION_COUNT] = {
	"read", "write",  "create",  "delete", "rename", "link",  "attr",  "exec",      "connect",
	"send", "listen", "resolve", "http",   "signal", "trace", "mount", "privilege",
};
const char *const verdict_names[VERDICT_COUNT] = { "denied", "would-deny" };
const char *const event_type_names[EVENT_TYPE_COUNT] = {
	"denial", "lost", "start", "stop", "grant", "revoke", "request", "reload", "health",
};

/* `count` if it is none of them. */
static size_t index_of(const char *name, const char *const *names, size_t count)
{
	size_t index = 0;

	while (index < count && !text_equal(name, names[index]))
		index++;
	return index;
}

/* Users name their own policies, so only the first few get series of their own. */
static struct policy_counters *counters_of(struct counters *counters, const char *policy)
{
	FOR_EACH(known, &counters->policies)
		if (text_equal(known->policy, policy))
			return known;
	if (counters->policies.count >= LIMIT_METRIC_POLICIES &&
	    !text_equal(policy, OTHER_POLICIES))
		return counters_of(counters, OTHER_POLICIES);
	struct policy_counters *added = ARRAY_ADD(&counters->policies);
	added->policy = xstrdup(policy);
	return added;
}

static void add_denial(struct counters *counters, const json_t *event)
{
	const size_t op = index_of(json_get_text(event, "op"), operation_names, OPERATION_COUNT);
	const size_t verdict = text_equal(json_get_text(event, "verdict"), "would-deny");
	const uint64_t count = (uint64_t)json_get_integer(event, "count");

	counters->verdicts[verdict] += count;
	if (op < OPERATION_COUNT)
		counters_of(counters, json_get_text(event, "policy") ?: NO_POLICY)
			->denials[op][verdict] += count;
}

void counters_add(struct counters *counters, const json_t *event)
{
	const char *type = json_get_text(event, "type");
	const size_t index = index_of(type, event_type_names, EVENT_TYPE_COUNT);

	if (index < EVENT_TYPE_COUNT)
		counters->events[index]++;
	if (text_equal(type, "denial"))
		add_denial(counters, event);
	else if (text_equal(type, "lost"))
		counters->lost += (uint64_t)json_get_integer(event, "count");
	else if (json_is_false(json_object_get(event, "healthy")))
		counters->troubles++;
}

void counters_done(struct counters *counters)
{
	FOR_EACH(known, &counters->policies)
		free(known->policy);
	free(counters->policies.items);
}
