#include "policy/parse/syntax.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

/* What stands for a no-break space in an outline. */
#define FALSE_SPACE '\1'

struct place {
	size_t line, column;
};

yaml_encoding_t syntax_encoding(const struct buffer *bytes)
{
	const char *text = buffer_text(bytes);

	if (bytes->length < 2)
		return YAML_UTF8_ENCODING;
	if (text_after(text, "\xff\xfe") || (text[0] && !text[1]))
		return YAML_UTF16LE_ENCODING;
	if (text_after(text, "\xfe\xff") || (!text[0] && text[1]))
		return YAML_UTF16BE_ENCODING;
	return YAML_UTF8_ENCODING;
}

void text_make_utf8(struct buffer *text)
{
	const yaml_encoding_t encoding = syntax_encoding(text);
	size_t left = text->length, room = 2 * text->length;
	AUTO_FREE char *converted = xcalloc(room + 1, 1);
	char *from = text->data, *to = converted;

	if (encoding != YAML_UTF8_ENCODING) {
		iconv_t converter = iconv_open(
			"UTF-8", encoding == YAML_UTF16LE_ENCODING ? "UTF-16LE" : "UTF-16BE");

		if ((intptr_t)converter == -1)
			return;
		if (iconv(converter, &from, &left, &to, &room) != (size_t)-1) {
			text->length = 0;
			buffer_add(text, converted, (size_t)(to - converted));
		}
		iconv_close(converter);
	}
	if (text_after(buffer_text(text), UTF8_MARK))
		buffer_drop_front(text, strlen(UTF8_MARK));
}

bool text_starts_with_curly_quote(const char *text)
{
	const char *last = text_after(text, "\xe2\x80");

	return last && *last && strchr("\x98\x99\x9c\x9d\x9e", *last);
}

/* The first `length` bytes with one byte for each character, and a newline for each line break. */
static char *ascii_outline(const struct buffer *bytes, size_t length)
{
	const yaml_encoding_t encoding = syntax_encoding(bytes);
	const size_t width = encoding == YAML_UTF8_ENCODING ? 1 : 2;
	const size_t low = encoding == YAML_UTF16BE_ENCODING;
	const unsigned char *text = (const unsigned char *)buffer_text(bytes);
	struct buffer outline = { 0 };
	unsigned previous = 0;

	for (size_t at = 0; at + width <= length && at + width <= bytes->length; at += width) {
		const unsigned unit = text[at + low] | (width == 2 ? text[at + !low] << 8 : 0);
		const bool continues =
			width == 1 ? (unit & 0xc0) == 0x80 : (unit & 0xfc00) == 0xdc00;
		const bool is_mark = at == 0 && (unit == 0xfeff || unit == 0xef);

		if (unit == '\r')
			buffer_add_byte(&outline, '\n');
		else if (width == 2 ? unit == 0xa0 : unit == 0xc2 && text[at + 1] == 0xa0)
			buffer_add_byte(&outline, FALSE_SPACE);
		else if (!continues && !is_mark && !(unit == '\n' && previous == '\r'))
			buffer_add_byte(&outline, (char)(unit && unit < 0x80 ? unit : '.'));
		previous = unit;
	}
	return buffer_take(&outline);
}

static int encoding_error(const struct document *document, const struct buffer *bytes,
			  const yaml_parser_t *parser, struct error *error)
{
	AUTO_FREE char *before = ascii_outline(bytes, parser->problem_offset);
	struct place place = { 1, 1 };

	for (const char *at = before; *at; at++)
		place = *at == '\n' ? (struct place){ place.line + 1, 1 }
				    : (struct place){ place.line, place.column + 1 };
	return fail_at(error, document, &place, "%s; save the file as plain UTF-8 text",
		       parser->problem);
}

static char *line_at(const char *outline, size_t line)
{
	for (; line && strchr(outline, '\n'); line--)
		outline = strchr(outline, '\n') + 1;
	return xstrndup(outline, strcspn(outline, "\n"));
}

/* The start of an unquoted value, at or before `column`, that YAML takes for its own syntax. */
static const char *needs_quotes(const char *line, size_t column)
{
	for (const char *at = line + strnlen(line, column); at >= line; at--) {
		const bool starts_value = at == line || strchr(" [,", at[-1]);
		const size_t address = *at == '[' ? strspn(at + 1, "0123456789abcdefABCDEF:./") : 0;

		if (*at == '"' || *at == '\'')
			break;
		if (starts_value && *at && (strchr("*@%`?", *at) || text_after(at, "${")))
			return at;
		if (address && at[address + 1] == ']' && memchr(at, ':', address + 1))
			return at;
		if (at == line)
			break;
	}
	return NULL;
}

static int value_length(const char *value)
{
	const size_t bracketed = *value == '[' ? strcspn(value, "]") + 1 : 0;

	return (int)(bracketed + strcspn(value + bracketed, " \t,]"));
}

/* Finds what an editor or a paste left behind. A false space may upset only the next line. */
static const char *find_debris(const char *outline, const char *line, struct place *place)
{
	AUTO_FREE char *previous = line_at(outline, place->line > 1 ? place->line - 2 : 0);
	const char *tab = memchr(line, '\t', strspn(line, " \t-"));

	if (tab) {
		place->column = (size_t)(tab - line) + 1;
		return "YAML does not indent with a tab; use spaces";
	}
	if (text_after(line, "```"))
		return "this is Markdown's fence around the policy; remove it";
	if (!strchr(line, FALSE_SPACE)) {
		if (!strchr(previous, FALSE_SPACE))
			return NULL;
		line = previous;
		place->line--;
	}
	place->column = (size_t)(strchr(line, FALSE_SPACE) - line) + 1;
	return FALSE_SPACE_ADVICE;
}

int syntax_error(const struct document *document, const struct buffer *bytes,
		 const yaml_parser_t *parser, struct error *error)
{
	if (parser->error == YAML_READER_ERROR)
		return encoding_error(document, bytes, parser, error);

	const yaml_mark_t mark = parser->problem_mark;
	const char *problem = parser->problem ?: "out of memory";
	AUTO_FREE char *outline = ascii_outline(bytes, bytes->length);
	AUTO_FREE char *line = line_at(outline, mark.line);
	const char *value = needs_quotes(line, mark.column);
	struct place place = { mark.line + 1, mark.column + 1 };
	const char *debris = find_debris(outline, line, &place);

	if (debris)
		return fail_at(error, document, &place, "%s", debris);
	if (strstr(problem, "escape"))
		return fail_at(error, document, &place,
			       "a backslash starts an escape in double quotes; use single quotes");
	if (value) {
		place.column = (size_t)(value - line) + 1;
		return fail_at(error, document, &place,
			       "YAML gives this value a meaning of its own; put it in quotes: "
			       "\"%.*s\"",
			       value_length(value), value);
	}
	if (parser->context && parser->context_mark.line != mark.line)
		return fail_at(error, document, &place,
			       "%s %s that starts on line %zu; check the indentation, quotes and "
			       "brackets",
			       problem, parser->context, parser->context_mark.line + 1);
	return fail_at(error, document, &place, "%s; check the indentation, quotes and brackets",
		       problem);
}
