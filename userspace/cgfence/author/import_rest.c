/* Reports what no importer took out of the settings. */
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"

#define SHOWN_BYTES 200

static bool has_one_of(const char *text, const char *const *words)
{
	for (; text && *words; words++)
		if (strcasestr(text, *words))
			return true;
	return false;
}

static bool sounds_like_a_denial(const char *text)
{
	return has_one_of(text, (const char *[]){ "deny", "denied", "ignorePatterns", NULL });
}

static bool restricts(const char *name, const json_t *value)
{
	static const char *const places[] = { ".ask", "credentials.files", "credentials.envVars",
					      ".filesystem.:", NULL };
	const char *text = json_string_value(value);

	return sounds_like_a_denial(name) || sounds_like_a_denial(text) ||
	       (has_one_of(name, places) && !text_equal(text, "read") &&
		!text_equal(text, "write"));
}

/* A right that is switched off is one that no policy gives unasked. */
static bool says_nothing(const char *name, const json_t *value)
{
	const char *key = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;

	if (json_is_false(value))
		return (text_after(key, "allow") || text_after(key, "enable") ||
			text_after(key, "dangerously") || text_equal(key, "disabled"));
	return !value || json_is_null(value) || (json_is_array(value) && !json_array_size(value));
}

static void report_value(struct import *import, const char *name, const json_t *value)
{
	AUTO_FREE char *shown = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
	AUTO_FREE char *source = xasprintf("%s = %.*s", name, SHOWN_BYTES, shown ?: "");

	if (restricts(name, value))
		import_lose(import, source,
			    "it looks like a restriction, but cannot be read as one");
	else
		import_note(import, NOT_CARRIED_OVER, name, "a policy has nothing like it");
}

void import_report_rest(struct import *import, const char *name, const json_t *rest)
{
	const char *key;
	json_t *value;

	if (says_nothing(name, rest))
		return;
	for (size_t i = 0; i < json_array_size(rest); i++)
		report_value(import, name, json_array_get(rest, i));
	if (!json_is_array(rest) && !json_is_object(rest))
		report_value(import, name, rest);
	json_object_foreach((json_t *)rest, key, value) {
		AUTO_FREE char *inner = xasprintf("%.*s%s%.*s", SHOWN_BYTES, name, *name ? "." : "",
						  SHOWN_BYTES, key);

		import_report_rest(import, inner, value);
	}
}

/* A key of a sandbox's settings that is out of its place, or belongs to another format. */
static bool is_misplaced(const char *key)
{
	static const char *const keys[] = { "sandbox",     "filesystem",    "network",
					    "credentials", "deny",          "denyRead",
					    "denyWrite",   "deniedDomains", "ignorePatterns" };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (strcasecmp(key, keys[i]) == 0)
			return true;
	return strcasecmp(key, "permission") == 0 || text_equal(key, "Permissions");
}

void import_report_others(struct import *import, const json_t *settings)
{
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)settings, key, value) {
		if (is_misplaced(key))
			import_report_rest(import, key, value);
		else if (!text_equal(key, "model") && !text_equal(key, "$schema"))
			import_note(import, NOT_CARRIED_OVER, key,
				    "left to the agent; what it starts is confined too, and may "
				    "need rules");
	}
}
