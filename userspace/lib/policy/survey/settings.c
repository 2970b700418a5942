#include "policy/survey/settings.h"

#include <string.h>
#include <yaml.h>

#include "base/buffer.h"
#include "base/text.h"

#define MOST_NESTING 32
#define PUNCTUATION "{}[]:=,;()\"'`"
#define BLANKS " \t\r\n"

static void skip_blanks(const char **at)
{
	for (;;) {
		*at += strspn(*at, BLANKS);
		if (**at == '#' || text_after(*at, "//")) {
			*at = strchrnul(*at, '\n');
		} else if (text_after(*at, "/*")) {
			const char *end = strstr(*at + 2, "*/");

			*at = end ? end + 2 : *at + strlen(*at);
		} else {
			return;
		}
	}
}

/* Jansson decodes each run of \u escapes, as a character may take two. */
static void take_code_points(const char **at, struct buffer *text)
{
	const char *start = *at;

	while (text_after(*at, "\\u") && strnlen(*at, 6) == 6)
		*at += 6;
	if (*at == start)
		*at += 2;
	AUTO_FREE char *quoted = xasprintf("\"%.*s\"", (int)(*at - start), start);
	json_auto_t *decoded = json_loads(quoted, JSON_DECODE_ANY, NULL);
	buffer_add_text(text, json_string_value(decoded) ?: "?");
}

static void take_escape(const char **at, struct buffer *text)
{
	static const char letters[] = "ntr", bytes[] = "\n\t\r";
	const char *letter = strchr(letters, (*at)[1]);

	if ((*at)[1] == 'u') {
		take_code_points(at, text);
		return;
	}
	buffer_add(text, letter ? &bytes[letter - letters] : *at + 1, 1);
	*at += 2;
}

static char *take_quoted(const char **at)
{
	const char quote = **at;
	const bool is_triple = (*at)[1] == quote && (*at)[2] == quote;
	const char ending[] = { quote, is_triple ? quote : '\0', quote, '\0' };
	struct buffer text = { 0 };

	*at += strlen(ending);
	while (**at && !text_after(*at, ending) && (is_triple || quote == '`' || **at != '\n')) {
		if (**at == '\\' && quote != '\'' && (*at)[1])
			take_escape(at, &text);
		else
			buffer_add_byte(&text, *(*at)++);
	}
	*at = text_after(*at, ending) ?: *at;
	return buffer_take(&text);
}

static char *take_scalar(const char **at)
{
	if (strchr("\"'`", **at))
		return take_quoted(at);
	const size_t length = strcspn(*at, PUNCTUATION BLANKS) ?: 1;
	*at += length;
	return xstrndup(*at - length, length);
}

/* Takes `value` over. A key that is given twice keeps both values. */
static void put(json_t *container, const char *key, json_t *value)
{
	if (json_is_array(container)) {
		json_array_append_new(container, value);
		return;
	}
	json_t *earlier = json_object_get(container, key ?: "");
	if (json_is_array(earlier))
		json_array_append_new(earlier, value);
	else
		json_object_set_new_nocheck(container, key ?: "",
					    earlier ? json_pack("[Oo]", earlier, value) : value);
}

/* Returns false at a [table] of TOML, which only the outermost level has. */
static bool take_members(const char **at, json_t *container, int depth)
{
	AUTO_FREE char *key = NULL;

	while (skip_blanks(at), **at) {
		const char byte = **at;

		if (byte == '[' && !depth && !key && (*at)[1 + strspn(*at + 1, BLANKS)] != '{') {
			*at = strchrnul(*at, '\n');
			return false;
		}
		if ((byte == '{' || byte == '[') && depth < MOST_NESTING) {
			json_t *inner = byte == '{' ? json_object() : json_array();

			++*at;
			take_members(at, inner, depth + 1);
			put(container, key, inner);
			free(TAKE(key));
		} else if (strchr("{}[]:=,;()", byte)) {
			++*at;
			if (depth && strchr("}]", byte))
				return true;
		} else {
			AUTO_FREE char *text = take_scalar(at);

			skip_blanks(at);
			if (**at == ':' || **at == '=') {
				SWAP(key, text);
				continue;
			}
			if (key || json_is_array(container))
				put(container, key, json_string_nocheck(text));
			free(TAKE(key));
		}
	}
	return true;
}

json_t *settings_from_braces(const char *text)
{
	json_t *tables = json_array();

	for (bool is_done = false; !is_done;) {
		json_t *table = json_object();

		is_done = take_members(&text, table, 0);
		json_array_append_new(tables, table);
	}
	return tables;
}

/* Returns false at the end of the text, or where it cannot be read. */
static bool take_yaml(yaml_parser_t *parser, json_t *container, int depth)
{
	AUTO_FREE char *key = NULL;

	for (yaml_event_t event; depth < MOST_NESTING && yaml_parser_parse(parser, &event);) {
		const yaml_event_type_t type = event.type;
		AUTO_FREE char *text =
			type == YAML_SCALAR_EVENT ? xstrdup((char *)event.data.scalar.value) : NULL;

		yaml_event_delete(&event);
		if (type == YAML_STREAM_END_EVENT || type == YAML_NO_EVENT)
			return false;
		if (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT)
			return true;
		if (text && !key && json_is_object(container)) {
			key = TAKE(text);
			continue;
		}
		if (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT) {
			json_t *inner =
				type == YAML_MAPPING_START_EVENT ? json_object() : json_array();
			const bool goes_on = take_yaml(parser, inner, depth + 1);

			put(container, key, inner);
			if (!goes_on)
				return false;
		} else if (text) {
			put(container, key, json_string_nocheck(text));
		}
		free(TAKE(key));
	}
	return false;
}

json_t *settings_from_yaml(const char *text)
{
	json_t *documents = json_array();
	yaml_parser_t parser;

	if (!yaml_parser_initialize(&parser))
		abort();
	yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
	take_yaml(&parser, documents, 0);
	yaml_parser_delete(&parser);
	return documents;
}
