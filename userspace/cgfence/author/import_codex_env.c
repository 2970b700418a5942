/* Codex's `shell_environment_policy`. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"

#define LEFT_TO_CODEX "Codex needs its own environment, so it is left to apply this itself"

/* Codex compares names without regard to case. */
static void exclude(struct import *import, const char *pattern)
{
	AUTO_FREE char *name = xstrdup(pattern);

	import_note(import, WIDER, pattern,
		    "dropped as written, in upper and in lower case, but not in others");
	import_drop(import, name, pattern);
	for (int upper = 0; upper <= 1; upper++) {
		for (char *at = name; *at; at++)
			*at = (char)(upper ? toupper((unsigned char)*at)
					   : tolower((unsigned char)*at));
		import_drop(import, name, pattern);
	}
}

/* These would change where Codex itself finds its programs, libraries and login. */
static bool steers_codex(const char *name)
{
	return text_equal(name, "PATH") || text_equal(name, "HOME") || text_equal(name, "TMPDIR") ||
	       text_after(name, "CODEX_") || text_after(name, "OPENAI_") ||
	       text_after(name, "LD_") || text_after(name, "NODE_OPTIONS") ||
	       strcasestr(name, "_proxy");
}

static void take_values(struct import *import, json_t *values)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(values, next, key, value) {
		const char *text = json_string_value(value);

		if (!text)
			continue;
		AUTO_FREE char *source = xasprintf("shell_environment_policy.set.%s", key);
		AUTO_FREE char *name = yaml_quote(key);
		AUTO_FREE char *quoted = yaml_quote(text);
		AUTO_FREE char *yaml = xasprintf("%s: %s", name, quoted);
		if (strstr(text, "${") || path_beneath(text, "~") || steers_codex(key))
			import_note(import, NOT_CARRIED_OVER, source, LEFT_TO_CODEX);
		else
			import_add_yaml(import, PART_SET, yaml, source);
		json_object_del(values, key);
	}
}

static void take_filters(struct import *import, json_t *filters)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(filters, next, key, value) {
		if (text_equal(json_string_value(value), "exclude"))
			exclude(import, key);
		else if (text_equal(json_string_value(value), "include"))
			import_note(import, WIDER, key, LEFT_TO_CODEX);
		else
			continue;
		json_object_del(filters, key);
	}
}

void import_codex_environment(struct import *import, json_t *section)
{
	AUTO_STRLIST struct strlist excluded = { 0 };
	AUTO_STRLIST struct strlist included = { 0 };
	AUTO_FREE char *inherit = take_text(section, "inherit");

	take_texts(section, "exclude", &excluded);
	FOR_EACH(name, &excluded)
		exclude(import, *name);
	take_filters(import, json_object_get(section, "filters"));
	take_values(import, json_object_get(section, "set"));
	if (inherit && !text_equal(inherit, "all"))
		import_note(import, WIDER, "shell_environment_policy.inherit", LEFT_TO_CODEX);
	take_texts(section, "include_only", &included);
	if (included.count)
		import_note(import, WIDER, "shell_environment_policy.include_only", LEFT_TO_CODEX);
	if (json_is_boolean(json_object_get(section, "ignore_default_excludes")))
		import_note(import,
			    take_switch(section, "ignore_default_excludes", true) ? NARROWER
										  : WIDER,
			    "shell_environment_policy.ignore_default_excludes",
			    "`base` has its own list of variables that look like secrets");
	import_report_rest(import, "shell_environment_policy", section);
}
