#include "cgfenced/settings/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "cgfence/limits.h"
#include "cgfenced/settings/sink_files.h"
#include "ip/address.h"
#include "monitor/protocol.h"
#include "process/jobs.h"

#define DEFAULT_GRACE 600
#define HOUR 3600
#define DEFAULT_LOG_BYTES (128 << 20)
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

int settings_question(const char *path, json_t **ret, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = file_read(AT_FDCWD, path, LIMIT_POLICY_BYTES, &text);

	*ret = NULL;
	if (result == -ENOENT)
		return 0;
	if (result < 0)
		return fail(error, result, "cannot read %s: %s", path, strerror(-result));
	/* A string cannot hold a NUL, and the parser is the one to say where there is one. */
	json_t *pieces = json_array();
	for (size_t at = 0; at <= text.length; at += strlen(buffer_text(&text) + at) + 1)
		json_array_append_new(pieces, json_from_bytes(buffer_text(&text) + at));
	*ret = json_pack("{s:o,s:o}", "path", json_from_bytes(path), "text", pieces);
	return 0;
}

/* These give zero or NULL for a missing member, and clear `valid` for a wrong one. */
static json_int_t take_number(const json_t *object, const char *name, json_int_t least,
			      json_int_t most, bool *valid)
{
	const json_t *value = json_object_get(object, name);
	const json_int_t number = json_integer_value(value);

	*valid &= !value || (json_is_integer(value) && number >= least && number <= most);
	return number;
}

static json_t *take_list(const json_t *object, const char *name, size_t most, bool *valid)
{
	AUTO_STRLIST struct strlist list = { 0 };

	*valid &= json_to_strlist(json_object_get(object, name), &list) == 0 && list.count <= most;
	return json_object_get(object, name);
}

static void take_monitor(const json_t *answer, struct monitor_settings *ret, bool *valid)
{
	const char *listener = json_get_text(answer, "metrics_address") ?: "";
	struct address address = { 0 };

	ret->log_size =
		take_number(answer, "log_size", LIMIT_LOG_LEAST_BYTES, LIMIT_LOG_BYTES, valid)
			?: DEFAULT_LOG_BYTES;
	const json_int_t port = take_number(answer, "metrics_port", 1, UINT16_MAX, valid);
	*valid &= !port || address_from_text(listener, &address);
	if (port)
		ret->metrics = json_pack("{ss ss sI}", "name", METRICS_NAME, "address", listener,
					 "port", port);
	ret->sinks = json_deep_copy(json_object_get(answer, "sinks"));
	*valid &= !ret->sinks || json_is_array(ret->sinks);
	*valid &= json_array_size(ret->sinks) <= LIMIT_SINKS;
	if (json_array_size(ret->sinks))
		ret->heartbeat =
			take_number(answer, "heartbeat", 1, LIMIT_SETTING_SECONDS, valid) ?: HOUR;
	/* A sink's name becomes that of a file. */
	for (size_t i = 0; i < json_array_size(ret->sinks); i++) {
		const char *name = json_get_text(json_array_get(ret->sinks, i), "name") ?: "";

		*valid &= *name && !name[strspn(name, NAME_BYTES)] &&
			  strlen(name) <= LIMIT_NAME_BYTES;
	}
}

int settings_take(const json_t *answer, struct daemon_settings *ret, struct error *error)
{
	json_t *bundle = json_object_get(answer, "bundle");
	bool valid = !answer ||
		     json_unpack_ex((json_t *)answer, NULL, JSON_VALIDATE_ONLY,
				    "{s?s s?s s?s s?{s:s s:[s] s:i s?s}}", "proxy", "proxy_login",
				    "ca_file", "bundle", "url", "keys", "interval", "ca_file") == 0;

	*ret = (struct daemon_settings){ .bundle = json_incref(bundle) };
	take_list(bundle, "keys", LIMIT_BUNDLE_KEYS, &valid);
	take_number(bundle, "interval", 1, LIMIT_SETTING_SECONDS, &valid);
	ret->network =
		json_pack("{sO* sI sO* sO* sO*}", "proxy", json_object_get(answer, "proxy"),
			  "proxy_port", take_number(answer, "proxy_port", 0, UINT16_MAX, &valid),
			  "proxy_login", json_object_get(answer, "proxy_login"), "no_proxy",
			  take_list(answer, "no_proxy", LIMIT_PROXY_EXEMPTIONS, &valid), "ca_file",
			  json_object_get(answer, "ca_file"));
	ret->require = json_incref(take_list(answer, "require", LIMIT_REQUIRED_PROGRAMS, &valid));
	ret->address_grace = take_number(answer, "address_grace", 1, LIMIT_SETTING_SECONDS, &valid)
				     ?: DEFAULT_GRACE;
	take_monitor(answer, &ret->monitor, &valid);
	if (!valid)
		return fail(error, -EBADMSG, "cgfence-settings gave an answer that is not valid");
	for (size_t i = 0; i < json_array_size(ret->monitor.sinks); i++) {
		json_auto_t *loaded = sink_files_load(json_array_get(ret->monitor.sinks, i), error);

		if (!loaded)
			return -EINVAL;
	}
	return 0;
}

int daemon_settings_read(const char *path, struct daemon_settings *ret, struct error *error)
{
	AUTO_JOB_RESULT struct job_result parsed = { 0 };
	json_t *question;

	*ret = (struct daemon_settings){ 0 };
	RETURN_ON_ERROR(settings_question(path, &question, error));
	if (question &&
	    job_run((struct job_options){ HELPER_SETTINGS, .input = question }, &parsed) < 0)
		return fail(error, parsed.code, "%s", parsed.error.text);
	return settings_take(parsed.answer, ret, error);
}

void daemon_settings_done(struct daemon_settings *settings)
{
	json_decref(settings->network);
	json_decref(settings->require);
	json_decref(settings->bundle);
	json_decref(settings->monitor.sinks);
	json_decref(settings->monitor.metrics);
	*settings = (struct daemon_settings){ 0 };
}
