#include "sink/ocsf.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/text.h"
#include "sink/record.h"

enum class {
	CLASS_BASE = 0,
	CLASS_FILE = 1001,
	CLASS_PROCESS = 1007,
	CLASS_NETWORK = 4001,
	CLASS_DNS = 4003,
};

enum {
	UNKNOWN = 0,
	OTHER = 99,
	ACTION_DENIED = 2,
	ACTION_OBSERVED = 3,
	DISPOSITION_BLOCKED = 2,
	DISPOSITION_LOGGED = 17,
	STATUS_FAILURE = 2,
	RCODE_NXDOMAIN = 3,
};

/* The activity is the one that was tried. */
static const struct activity {
	const char *op;
	enum class class;
	int id;
	const char *name;
} activities[] = {
	{ "create", CLASS_FILE, 1, "Create" },
	{ "link", CLASS_FILE, 1, "Create" },
	{ "read", CLASS_FILE, 2, "Read" },
	{ "write", CLASS_FILE, 3, "Update" },
	{ "delete", CLASS_FILE, 4, "Delete" },
	{ "rename", CLASS_FILE, 5, "Rename" },
	{ "attr", CLASS_FILE, 6, "Set Attributes" },
	{ "mount", CLASS_FILE, 12, "Mount" },
	{ "exec", CLASS_PROCESS, 1, "Launch" },
	{ "trace", CLASS_PROCESS, 3, "Open" },
	{ "signal", CLASS_PROCESS, OTHER, "Signal" },
	{ "privilege", CLASS_PROCESS, OTHER, "Privileged act" },
	{ "sign", CLASS_PROCESS, OTHER, "Use of a key" },
	{ "container", CLASS_PROCESS, OTHER, "Request to a container engine" },
	{ "connect", CLASS_NETWORK, 1, "Open" },
	{ "send", CLASS_NETWORK, 6, "Traffic" },
	{ "http", CLASS_NETWORK, 6, "Traffic" },
	{ "listen", CLASS_NETWORK, 7, "Listen" },
	{ "resolve", CLASS_DNS, 1, "Query" },
};

static struct activity activity_of(const json_t *event)
{
	for (size_t i = 0; i < COUNT_OF(activities); i++)
		if (text_equal(json_get_text(event, "type"), "denial") &&
		    text_equal(json_get_text(event, "op"), activities[i].op))
			return activities[i];
	return (struct activity){ NULL, CLASS_BASE, OTHER, json_get_text(event, "type") };
}

static json_t *file_at(const char *path)
{
	if (!path || !*path)
		return NULL;
	const char *slash = strrchr(path, '/');
	return json_pack("{s:s,s:s,s:i}", "name", slash && slash[1] ? slash + 1 : path, "path",
			 path, "type_id", UNKNOWN);
}

static json_t *caller_of(json_t *event)
{
	const json_t *uid = json_object_get(event, "uid");

	return json_pack(
		"{s:I,s:O*,s:o*,s:o*}", "pid", json_get_integer(event, "pid"), "name",
		json_object_get(event, "comm"), "file", file_at(json_get_text(event, "exe")),
		"user",
		uid ? json_pack("{s:o}", "uid", json_sprintf("%lld", json_integer_value(uid)))
		    : NULL);
}

/* What was acted on: another process, the program that the caller would become, or the caller. */
static json_t *process_of(json_t *event, const char *target)
{
	const char *pid = text_after(target, "process ");

	if (pid)
		return json_pack("{s:I}", "pid", strtoll(pid, NULL, 10));
	if (!text_equal(json_get_text(event, "op"), "exec"))
		return caller_of(event);
	return json_pack("{s:I,s:o*}", "pid", json_get_integer(event, "pid"), "file",
			 file_at(target));
}

/* Adds what "HOST:PORT" or "[ADDRESS]:PORT" says. False for anything else. */
static bool add_place(json_t *endpoint, const char *place)
{
	const char *colon = strrchr(place, ':');
	const bool bracketed = *place == '[';
	char *end = NULL;
	const long port = colon ? strtol(colon + 1, &end, 10) : -1;
	struct in6_addr ignored;

	if (port < 0 || port > UINT16_MAX || *end || colon - place <= 2L * bracketed ||
	    strpbrk(place, "/@ "))
		return false;
	AUTO_FREE char *host =
		xstrndup(place + bracketed, (size_t)(colon - place - 2L * bracketed));
	const bool is_address = inet_pton(bracketed ? AF_INET6 : AF_INET, host, &ignored) == 1;
	json_object_set_new(endpoint, is_address ? "ip" : "hostname", json_string(host));
	json_object_set_new(endpoint, "port", json_integer(port));
	return true;
}

/* The "HOST:PORT" of "METHOD URL", or else a copy. */
static char *place_in(const char *target)
{
	const char *host = *target == '/' || *target == '@' ? NULL : strstr(target, "://");

	if (!host)
		return xstrdup(target);
	const bool secure = host > target && host[-1] == 's';
	host += strlen("://");
	AUTO_FREE char *place = xstrndup(host, strcspn(host, "/"));
	if (strchr(strchr(place, ']') ?: place, ':'))
		return TAKE(place);
	return xasprintf("%s:%d", place, secure ? 443 : 80);
}

static json_t *endpoint_of(const json_t *event, const char *target)
{
	AUTO_FREE char *place = place_in(target);
	json_t *endpoint = json_object();

	add_place(endpoint, json_get_text(event, "address") ?: "");
	if (!add_place(endpoint, place))
		json_object_set_new(endpoint, "name", json_string(target));
	return endpoint;
}

static json_t *object_of(json_t *event, enum class class, bool denied)
{
	const char *target = json_get_text(event, "target") ?: "(omitted)";

	switch (class) {
	case CLASS_FILE:
		return json_pack("{s:o*}", "file", file_at(target));
	case CLASS_PROCESS:
		return json_pack("{s:o}", "process", process_of(event, target));
	case CLASS_NETWORK:
		return json_pack("{s:o}", "dst_endpoint", endpoint_of(event, target));
	default:
		return json_pack("{s:{s:s},s:{s:O*},s:o*}", "query", "hostname", target,
				 "src_endpoint", "hostname", json_object_get(event, "host"),
				 "rcode_id", denied ? json_integer(RCODE_NXDOMAIN) : NULL);
	}
}

static void add_denial(json_t *record, json_t *event, enum class class)
{
	const bool denied = text_equal(json_get_text(event, "verdict"), "denied");
	json_t *policy = json_object_get(event, "policy");

	json_object_update_new(
		record,
		json_pack("{s:i,s:i,s:o*,s:O*,s:{s:o},s:o*}", "action_id",
			  denied ? ACTION_DENIED : ACTION_OBSERVED, "disposition_id",
			  denied ? DISPOSITION_BLOCKED : DISPOSITION_LOGGED, "status_id",
			  denied ? json_integer(STATUS_FAILURE) : NULL, "count",
			  json_object_get(event, "count"), "actor", "process", caller_of(event),
			  "policy",
			  json_is_string(policy) ? json_pack("{s:O}", "name", policy) : NULL));
	json_object_update_new(record, object_of(event, class, denied));
}

/* The members that have no place of their own in the schema. */
static json_t *unmapped_of(json_t *event, bool is_denial)
{
	static const char *const always[] = { "seq", "time", "host", "hash", "message" };
	static const char *const of_denials[] = { "policy", "count", "pid", "uid", "comm", "exe" };
	json_t *rest = json_copy(event);

	for (size_t i = 0; i < COUNT_OF(always); i++)
		json_object_del(rest, always[i]);
	for (size_t i = 0; is_denial && i < COUNT_OF(of_denials); i++)
		json_object_del(rest, of_denials[i]);
	return rest;
}

json_t *ocsf_from_event(json_t *event)
{
	const struct activity activity = activity_of(event);
	const bool is_denial = activity.class != CLASS_BASE;
	json_t *metadata = json_pack(
		"{s:s,s:o,s:{s:s,s:s,s:s},s:I,s:O*,s:O}", "version", "1.8.0", "profiles",
		is_denial ? json_pack("[ss]", "host", "security_control")
			  : json_pack("[s]", "host"),
		"product", "name", "cgfence", "vendor_name", "cgfence", "version", CGFENCE_VERSION,
		"sequence", json_get_integer(event, "seq"), "uid", json_object_get(event, "hash"),
		"original_time", json_object_get(event, "time"));
	/* OCSF's scale runs the other way, from 1 for information. */
	const int severity = SEVERITY_INFO + 1 - (int)event_severity(event);
	json_t *record = json_pack(
		"{s:i,s:i,s:i,s:s,s:i,s:I,s:i,s:O*,s:o,s:{s:i,s:O*}}", "category_uid",
		activity.class / 1000, "class_uid", activity.class, "activity_id", activity.id,
		"activity_name", activity.name, "type_uid", activity.class * 100 + activity.id,
		"time", (json_int_t)(event_microseconds(event) / 1000), "severity_id", severity,
		"message", json_object_get(event, "message"), "metadata", metadata, "device",
		"type_id", UNKNOWN, "hostname", json_object_get(event, "host"));

	if (is_denial)
		add_denial(record, event, activity.class);
	json_object_set_new(record, "unmapped", unmapped_of(event, is_denial));
	return record;
}
