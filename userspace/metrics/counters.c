#include "metrics/counters.h"

#include <stdint.h>

#include "base/text.h"
#include "cgfence/limits.h"

#define NO_POLICY "(none)"
#define OTHER_POLICIES "(other)"

const char *const operation_names[OPERATION_COUNT] = {
	"read",  "write",   "create",    "delete", "rename",    "link", "attr",
	"exec",  "connect", "send",      "listen", "resolve",   "http", "signal",
	"trace", "mount",   "privilege", "sign",   "container",
};
const char *const verdict_names[VERDICT_COUNT] = { "denied", "would-deny" };
const char *const event_type_names[EVENT_TYPE_COUNT] = {
	"denial",  "lost",   "start",  "stop",        "grant", "revoke",
	"request", "reload", "health", "unreachable", "sign",  "heartbeat",
};

static bool is_among(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}

static json_t *group_in(json_t *parent, const char *name)
{
	if (!json_object_get(parent, name))
		json_object_set_new(parent, name, json_object());
	return json_object_get(parent, name);
}

static void increase(json_t *group, const char *name, json_int_t count)
{
	const uint64_t sum = (uint64_t)json_get_integer(group, name) + (uint64_t)count;

	json_object_set_new(group, name, json_integer((json_int_t)sum));
}

/* Users name their own policies, so only the first few get series of their own. */
static json_t *denials_of(json_t *counters, const char *policy)
{
	json_t *policies = group_in(counters, "denials");

	if (!json_object_get(policies, policy) &&
	    json_object_size(policies) >= LIMIT_METRIC_POLICIES)
		policy = OTHER_POLICIES;
	return group_in(policies, policy);
}

static void add_denial(json_t *counters, const json_t *event)
{
	const char *op = json_get_text(event, "op");
	const char *policy = json_get_text(event, "policy") ?: NO_POLICY;
	const char *verdict =
		verdict_names[text_equal(json_get_text(event, "verdict"), "would-deny")];
	const json_int_t count = json_get_integer(event, "count");

	increase(group_in(counters, "verdicts"), verdict, count);
	if (is_among(op, operation_names, OPERATION_COUNT))
		increase(group_in(denials_of(counters, policy), op), verdict, count);
}

void counters_add(json_t *counters, const json_t *event)
{
	const char *type = json_get_text(event, "type");

	json_object_set(counters, "seq", json_object_get(event, "seq"));
	if (is_among(type, event_type_names, EVENT_TYPE_COUNT))
		increase(group_in(counters, "events"), type, 1);
	if (text_equal(type, "denial"))
		add_denial(counters, event);
	else if (text_equal(type, "lost"))
		increase(counters, "lost", json_get_integer(event, "count"));
	else if (json_is_false(json_object_get(event, "healthy")))
		increase(counters, "unhealthy", 1);
}
