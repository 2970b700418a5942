#include "cgfence/author/importer.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/author/tool.h"
#include "policy/parse/expand.h"
#include "policy/parse/parse.h"
#include "rules/pattern.h"

void import_report(struct import *import, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *line = xvasprintf(format, arguments);
	va_end(arguments);
	if (!strlist_has(&import->report, line))
		strlist_add(&import->report, line);
}

static void report_failure(struct import *import, enum part part, const char *text,
			   const struct error *error)
{
	const bool restricts = part == PART_PROTECT || part == PART_DENY ||
			       part == PART_DENY_HOST || part == PART_DROP;

	import->lost_a_restriction |= restricts;
	import_report(import, "%s: %s is left out: %s", restricts ? "wider" : "narrower", text,
		      error->text);
}

void import_add(struct import *import, enum part part, const char *text)
{
	struct error error;

	if (draft_add(&import->draft, part, text, NULL, &error) < 0)
		report_failure(import, part, text, &error);
}

void import_add_yaml(struct import *import, enum part part, const char *yaml)
{
	struct error error;

	if (draft_add_yaml(&import->draft, part, yaml, NULL, &error) < 0)
		report_failure(import, part, yaml, &error);
}

/* A pattern that matches at least what the glob does. */
static char *simplify_glob(const char *glob)
{
	struct buffer out = { 0 };

	for (const char *at = glob; *at; at++) {
		const char *end = *at == '['   ? strchr(at, ']')
				  : *at == '{' ? strchr(at, '}')
					       : NULL;
		const bool after_star = out.length && out.data[out.length - 1] == '*';
		const bool spans = text_after(at, "**") && (at == glob || at[-1] == '/') &&
				   (!at[2] || at[2] == '/');

		if (*at == '\\' && at[1]) {
			buffer_add(&out, strchr("*?", *++at) ? "?" : at, 1);
		} else if (spans) {
			buffer_add(&out, at++, 2);
		} else if (end && *at == '{' && memchr(at, '/', (size_t)(end - at))) {
			buffer_add_text(&out, after_star ? "" : "*");
			break;
		} else if ((end && *at == '{') || *at == '*') {
			buffer_add_text(&out, after_star ? "" : "*");
			at = end ?: at;
		} else {
			buffer_add(&out, end ? "?" : at, 1);
			at = end ?: at;
		}
	}
	return buffer_take(&out);
}

void import_path(struct import *import, struct strlist *list, const char *glob)
{
	const bool restricts = list == &import->protect || list == &import->deny;
	AUTO_FREE char *simple = simplify_glob(glob);

	if (text_equal(simple, glob)) {
		strlist_add(list, glob);
	} else if (restricts) {
		import_report(import,
			      "narrower: %s is restricted as %s, since only *, ? and **/ are "
			      "wildcards here",
			      glob, simple);
		strlist_add(list, simple);
		/* Where brackets are no glob, they are part of a name. */
		if (!strstr(glob, "**") && !strstr(glob, "${"))
			strlist_add(list, glob);
	} else {
		import_report(
			import,
			"narrower: %s is left out, since only *, ? and **/ are wildcards here",
			glob);
	}
}

void import_unwritable_workspace(struct import *import)
{
	import_add(import, PART_WITHOUT, "write ${workspace}");
	import_add(import, PART_WITHOUT, "write ${git_store}");
	import_add(import, PART_READ, "${workspace}");
	import_add(import, PART_READ, "${git_store}");
}

/* The part of a rule before its first wildcard, or NULL. */
static char *start_of(const struct import *import, const char *text)
{
	const struct variables variables = { .workspace = import->workspace,
					     .start = import->workspace,
					     .home = import->home,
					     .tmp = "/tmp/t",
					     .set = SET_NONE };
	AUTO_FREE char *pattern = NULL;
	const char *rest;
	struct error error;

	return expand_pattern(&variables, text, &pattern, &error) < 0
		       ? NULL
		       : pattern_split(pattern, &rest);
}

/* NULL if `inner` is not within `outer`, "" if both start at the same place. */
static const char *relation(const struct import *import, const char *inner, const char *outer)
{
	AUTO_FREE char *a = start_of(import, inner);
	AUTO_FREE char *b = start_of(import, outer);
	const char *rest = a && b ? path_beneath(a, b) : NULL;

	return !rest ? NULL : *rest ? "beneath" : "";
}

static void add_beneath(const struct import *import, const struct strlist *grants,
			const char *restricted, struct strlist *ret)
{
	FOR_EACH(grant, grants) {
		const char *where = relation(import, *grant, restricted);

		if (where && *where && !strlist_has(ret, *grant))
			strlist_add(ret, *grant);
	}
}

static void put_restriction(struct import *import, enum part part, const char *text)
{
	AUTO_STRLIST struct strlist except = { 0 };
	struct error error;

	/* An except covers all beneath it, so it would undo a wildcard that reaches in there. */
	if (!strpbrk(text, "*?") && part == PART_DENY)
		add_beneath(import, &import->read, text, &except);
	if (!strpbrk(text, "*?") && import->writes_beat_denials)
		add_beneath(import, &import->write, text, &except);
	FOR_EACH(grant, &import->read)
		if (part == PART_DENY && !strlist_has(&except, *grant) &&
		    !import->writes_beat_denials &&
		    (relation(import, text, *grant) || relation(import, *grant, text)))
			import_report(import, "narrower: the denial of %s also holds within %s",
				      text, *grant);
	if (draft_add_rule(&import->draft, part, text, &except, NULL, &error) < 0)
		report_failure(import, part, text, &error);
}

static void put_paths(struct import *import)
{
	FOR_EACH(text, &import->read)
		import_add(import, PART_READ, *text);
	FOR_EACH(text, &import->write)
		import_add(import, PART_WRITE, *text);
	FOR_EACH(text, &import->protect)
		put_restriction(import, PART_PROTECT, *text);
	FOR_EACH(text, &import->deny)
		put_restriction(import, PART_DENY, *text);
}

void import_report_rest(struct import *import, const char *name, const json_t *rest)
{
	const char *key;
	json_t *value;

	if (!json_is_object(rest)) {
		if (!rest || json_is_null(rest) || json_is_false(rest) ||
		    (json_is_array(rest) && !json_array_size(rest)))
			return;
		/* A denial of the wrong shape, or one that this version has never heard of. */
		const bool restricts = strstr(name, "deny") || strstr(name, "denied") ||
				       text_equal(json_string_value(rest), "deny");
		import->lost_a_restriction |= restricts;
		import_report(import, "%s: %s",
			      restricts ? "wider: cannot read" : "not carried over", name);
		return;
	}
	json_object_foreach((json_t *)rest, key, value) {
		AUTO_FREE char *inner = xasprintf("%.200s%s%.200s", name, *name ? "." : "", key);

		import_report_rest(import, inner, value);
	}
}

void take_texts(json_t *object, const char *key, struct strlist *ret)
{
	json_t *value = json_object_get(object, key);

	if (json_is_string(value)) {
		strlist_adopt(ret, take_text(object, key));
		return;
	}
	json_t *others = json_array();
	for (size_t i = 0; i < json_array_size(value); i++) {
		json_t *item = json_array_get(value, i);

		if (json_is_string(item))
			strlist_add(ret, json_string_value(item));
		else
			json_array_append(others, item);
	}
	if (json_array_size(others))
		json_object_set(object, key, others);
	else if (json_is_array(value))
		json_object_del(object, key);
	json_decref(others);
}

char *take_text(json_t *object, const char *key)
{
	char *text = json_get_text(object, key) ? xstrdup(json_get_text(object, key)) : NULL;

	if (text)
		json_object_del(object, key);
	return text;
}

bool take_switch(json_t *object, const char *key, bool otherwise)
{
	const json_t *value = json_object_get(object, key);
	const bool on = json_is_boolean(value) ? json_is_true(value) : otherwise;

	if (json_is_boolean(value))
		json_object_del(object, key);
	return on;
}

static int check_whole(const struct import *import, struct error *error)
{
	AUTO_POLICY_FILE struct policy_file file = { 0 };
	AUTO_FREE char *text = draft_render(&import->draft);
	AUTO_BUFFER struct buffer bytes = { 0 };

	buffer_add_text(&bytes, text);
	return policy_file_parse("the imported policy", &bytes, &file, error);
}

int import_file(struct import *import, const char *format, struct error *error)
{
	static const struct {
		const char *name;
		bool is_toml;
		void (*convert)(struct import *import, json_t *settings);
	} formats[] = { { "claude", false, import_claude },
			{ "srt", false, import_srt },
			{ "codex", true, import_codex } };
	json_auto_t *settings = NULL;
	size_t i = 0;

	while (i < COUNT_OF(formats) && !text_equal(format, formats[i].name))
		i++;
	if (i == COUNT_OF(formats))
		return fail(error, -ENOEXEC, "there is no format `%s`; use claude, srt or codex",
			    format);
	const int result = settings_read(import->path, formats[i].is_toml, &settings, error);
	if (result < 0)
		return result;
	AUTO_FREE char *shown = path_abbreviate(import->path, import->home);
	strlist_adopt(&import->draft.preamble, xasprintf("Imported from %s.", shown));
	formats[i].convert(import, settings);
	put_paths(import);
	strlist_add_all(&import->draft.postscript, &import->report);
	return check_whole(import, error);
}

void import_done(struct import *import)
{
	draft_done(&import->draft);
	strlist_done(&import->report);
	strlist_done(&import->read);
	strlist_done(&import->write);
	strlist_done(&import->protect);
	strlist_done(&import->deny);
}
