#include "control/request.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"

/* Parsed JSON is many times its text's size. The largest policy stays under this. */
#define VALUES_MAX 1000000
#define COMMAND_BYTES_MAX 4096
#define REPORT_BYTES_MAX 8192
#define ID_BYTES_MAX 32
#define SECONDS_MAX (10 * 366 * 86400)

enum member {
	NEEDS_NAME = 1 << 0,
	NEEDS_POLICY = 1 << 1,
	NEEDS_SPEC = 1 << 2,
	NEEDS_OWNER = 1 << 3,
	NEEDS_ACCESS = 1 << 4,
	NEEDS_REASON = 1 << 5,
	NEEDS_GRANT = 1 << 6,
	NEEDS_ANSWERS = 1 << 7,
};

static const struct {
	const char *name;
	unsigned int needs;
} ops[REQUEST_OP_COUNT] = {
	[REQUEST_STATUS] = { "status", 0 },
	[REQUEST_START] = { "start", NEEDS_POLICY | NEEDS_SPEC },
	[REQUEST_ATTACH] = { "attach", NEEDS_POLICY | NEEDS_SPEC | NEEDS_OWNER },
	[REQUEST_DETACH] = { "detach", NEEDS_NAME },
	[REQUEST_STOP] = { "stop", NEEDS_NAME },
	[REQUEST_LIST] = { "list", 0 },
	[REQUEST_SHOW] = { "show", 0 },
	[REQUEST_UPDATE] = { "update", NEEDS_NAME | NEEDS_POLICY },
	[REQUEST_EVENTS] = { "events", 0 },
	[REQUEST_ALLOW] = { "allow", NEEDS_NAME | NEEDS_ACCESS | NEEDS_POLICY },
	[REQUEST_REVOKE] = { "revoke", NEEDS_NAME | NEEDS_GRANT },
	[REQUEST_REQUEST] = { "request", NEEDS_ACCESS | NEEDS_REASON },
	[REQUEST_REFUSE] = { "refuse", NEEDS_NAME | NEEDS_ANSWERS },
	[REQUEST_UNLOAD] = { "unload", 0 },
	[REQUEST_RELOAD] = { "reload", 0 },
	[REQUEST_SIGN] = { "sign", NEEDS_NAME },
	[REQUEST_CONTAIN] = { "contain", NEEDS_POLICY | NEEDS_SPEC },
};

static bool has_too_many_values(const char *line, size_t length)
{
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += line[i] == ',' || line[i] == '[' || line[i] == '{';
	return count > VALUES_MAX;
}

static int read_text(const json_t *json, const char *key, size_t limit, char **ret,
		     struct error *error)
{
	const json_t *value = json_object_get(json, key);

	if (!value || json_is_null(value))
		return 0;
	*ret = json_to_bytes(value);
	if (!*ret || strlen(*ret) > limit)
		return fail(error, -EINVAL, "the %s must be text of at most %zu bytes", key, limit);
	return 0;
}

/* It is only ever shown, so a long one is cut rather than refused. */
static int read_command(const json_t *json, struct strlist *ret, struct error *error)
{
	AUTO_STRLIST struct strlist words = { 0 };
	size_t room = COMMAND_BYTES_MAX;

	if (json_to_strlist(json_object_get(json, "command"), &words) < 0)
		return fail(error, -EINVAL, "the command must be a list of texts");
	FOR_EACH(word, &words) {
		if (strlen(*word) >= room) {
			strlist_adopt(ret, xasprintf("%.*s...", (int)room, *word));
			break;
		}
		strlist_add(ret, *word);
		room -= strlen(*word) + 1;
	}
	return 0;
}

static int read_decision(const json_t *json, unsigned int needs, struct control_request *request,
			 struct error *error)
{
	const json_t *seconds = json_object_get(json, request->op == REQUEST_ALLOW ? "for" : "ttl");
	static const char *const kinds[] = { "read", "write", "list", "host", "socket", "listen" };
	bool is_known = false;

	request->seconds = json_integer_value(seconds);
	if (seconds && !json_is_null(seconds) &&
	    (request->seconds <= 0 || request->seconds > SECONDS_MAX))
		return fail(error, -EINVAL, "a duration must be between a second and ten years");
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		is_known |= text_equal(request->access, kinds[i]);
	if ((needs & NEEDS_ACCESS) && !(request->target && is_known))
		return fail(error, -EINVAL, "the request lacks its target, or a known `access`");
	if (((needs & NEEDS_REASON) && !request->reason) ||
	    ((needs & NEEDS_GRANT) && !request->grant) ||
	    ((needs & NEEDS_ANSWERS) && !request->answers))
		return fail(error, -EINVAL,
			    "the request lacks its reason, or the id that it is about");
	return 0;
}

static int read_secrets(const json_t *json, json_t **ret, struct error *error)
{
	json_t *secrets = json_object_get(json, "secrets"), *secret;
	bool valid = !secrets ||
		     (json_is_object(secrets) && json_object_size(secrets) <= LIMIT_SECRET_HOSTS);
	const char *name;

	json_object_foreach(secrets, name, secret) {
		AUTO_FREE char *value = json_to_bytes(json_object_get(secret, "value"));
		AUTO_FREE char *stand_in = json_to_bytes(json_object_get(secret, "stand_in"));

		valid &= value && stand_in && json_object_size(secret) == 2 &&
			 strlen(name) < LIMIT_PATH_BYTES && strlen(value) <= LIMIT_SECRET_BYTES &&
			 strlen(stand_in) <= LIMIT_SECRET_BYTES;
	}
	if (!valid)
		return fail(error, -EINVAL, "the secrets are malformed or past a limit");
	*ret = json_incref(secrets);
	return 0;
}

static int read_members(const json_t *json, unsigned int needs, struct control_request *request,
			struct error *error)
{
	const json_t *owner = json_object_get(json, "owner");
	const struct {
		const char *key;
		size_t limit;
		char **text;
	} texts[] = {
		{ request->op == REQUEST_EVENTS ? "sandbox" : "name", LIMIT_NAME_BYTES,
		  &request->name },
		{ "purpose", LIMIT_PURPOSE_BYTES, &request->purpose },
		{ "since", 64, &request->since },
		{ "access", ID_BYTES_MAX, &request->access },
		{ "target", LIMIT_PATH_BYTES, &request->target },
		{ "reason", LIMIT_PURPOSE_BYTES, &request->reason },
		{ "grant", ID_BYTES_MAX, &request->grant },
		{ "answers", ID_BYTES_MAX, &request->answers },
	};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		RETURN_ON_ERROR(
			read_text(json, texts[i].key, texts[i].limit, texts[i].text, error));
	RETURN_ON_ERROR(read_secrets(json, &request->secrets, error));
	RETURN_ON_ERROR(read_command(json, &request->command, error));
	RETURN_ON_ERROR(read_decision(json, needs, request, error));
	request->policy = json_incref(json_object_get(json, "policy"));
	request->spec = json_incref(json_object_get(json, "request"));
	if (((needs & NEEDS_POLICY) && !json_is_object(request->policy)) ||
	    ((needs & NEEDS_SPEC) && !json_is_object(request->spec)))
		return fail(error, -EINVAL, "the request lacks its policy");
	request->report = json_incref(json_object_get(json, "report"));
	if (json_dumpb(request->report, NULL, 0, JSON_COMPACT) > REPORT_BYTES_MAX)
		return fail(error, -E2BIG, "the report is too large");
	if ((needs & NEEDS_NAME) && !request->name)
		return fail(error, -EINVAL, "the request names no sandbox");
	if ((needs & NEEDS_OWNER) && (!json_is_integer(owner) || json_integer_value(owner) < 0 ||
				      json_integer_value(owner) >= UINT32_MAX))
		return fail(error, -EINVAL, "the owner must be a uid");
	request->owner = (uid_t)json_integer_value(owner);
	request->after = json_get_integer(json, "after");
	request->follow = json_is_true(json_object_get(json, "follow"));
	if (request->after < 0 || request->after == INT64_MAX)
		return fail(error, -EINVAL, "`after` must be the seq of an event");
	return 0;
}

int control_request_parse(const char *line, size_t length, struct control_request *ret,
			  struct error *error)
{
	json_error_t problem;

	*ret = (struct control_request){ 0 };
	if (length > LIMIT_MESSAGE_BYTES || has_too_many_values(line, length))
		return fail(error, -E2BIG, "the request is too large. Use fewer rules");
	json_auto_t *json = json_loadb(line, length, JSON_REJECT_DUPLICATES, &problem);
	if (!json)
		return fail(error, -EINVAL, "the request is not JSON: %s", problem.text);
	if (json_get_integer(json, "v") != PROTOCOL_VERSION)
		return fail(error, -EINVAL,
			    "the request is not of protocol version %d. Restart cgfenced after an "
			    "upgrade",
			    PROTOCOL_VERSION);
	for (ret->op = 0; ret->op < REQUEST_OP_COUNT; ret->op++)
		if (text_equal(json_get_text(json, "op"), ops[ret->op].name))
			return read_members(json, ops[ret->op].needs, ret, error);
	return fail(error, -EINVAL,
		    "the daemon does not know this request. Restart cgfenced after an upgrade");
}

void control_request_done(struct control_request *request)
{
	free(request->name);
	free(request->purpose);
	free(request->since);
	json_decref(request->secrets);
	json_decref(request->report);
	free(request->access);
	free(request->target);
	free(request->reason);
	free(request->grant);
	free(request->answers);
	strlist_done(&request->command);
	json_decref(request->policy);
	json_decref(request->spec);
}

json_t *control_refusal(int code, const struct error *error)
{
	static const char *const names[] = {
		[EINVAL] = "invalid", [EOPNOTSUPP] = "invalid", [EACCES] = "denied",
		[ENOENT] = "missing", [EEXIST] = "conflict",    [EBUSY] = "conflict",
		[E2BIG] = "limit",    [EDQUOT] = "limit",       [ENOTRECOVERABLE] = "unhealthy",
	};
	const char *name = (size_t)-code < COUNT_OF(names) ? names[-code] : NULL;

	return json_pack("{s:b,s:s,s:o}", "ok", false, "code", name ?: "failed", "error",
			 json_from_bytes(error->text));
}
