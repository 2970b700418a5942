#include "policy/dotenv.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/syntax.h"

#define BLANKS " \t"
#define WORD_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define NAME_BYTES WORD_BYTES ".-"
#define LONGEST_NAME 200
#define DEEPEST_DEFAULT 8

struct scanner {
	const char *path;
	const struct dotenv_reader *reader;
	const char *text, *statement, *at;
	size_t assignments, bytes; /* so far */
	struct error *error;
};

static int refuse_line(const struct scanner *scanner, const char *problem)
{
	size_t line = 1;

	for (const char *at = scanner->text; at < scanner->statement; at++)
		line += *at == '\n';
	return fail(scanner->error, -EINVAL, "%s:%zu: %s", scanner->path, line, problem);
}

static const char *after_blanks(const char *at)
{
	return at + strspn(at, BLANKS);
}

static bool ends_statement(const char *at)
{
	return strchr("\n#", *after_blanks(at)) != NULL;
}

static size_t name_length(const char *at, const char *bytes)
{
	return isdigit((unsigned char)*at) ? 0 : strspn(at, bytes);
}

static int add_text(struct scanner *scanner, struct buffer *value, const char *text, size_t length)
{
	scanner->bytes += length;
	if (value->length + length > LIMIT_ENV_VALUE_BYTES || scanner->bytes > LIMIT_ENV_FILE_BYTES)
		return refuse_line(scanner, "this value, or all so far, are too long for an "
					    "environment; keep it in a file of its own");
	buffer_add(value, text, length);
	return 0;
}

static const char *look_up(const struct scanner *scanner, const char *at, size_t length)
{
	AUTO_FREE char *name = xstrndup(at, length);

	return scanner->reader->look_up(scanner->reader->context, name);
}

static const char *closing_brace(const char *at)
{
	for (size_t depth = 1; *at; at++) {
		depth += (*at == '{') - (*at == '}');
		if (!depth)
			return at;
	}
	return NULL;
}

static int add_expanded(struct scanner *scanner, struct buffer *value, const char *text,
			bool has_escapes, int depth);

/* `*at` follows the "${" of ${NAME}, ${NAME:-DEFAULT} or ${NAME-DEFAULT}. */
static int add_braced(struct scanner *scanner, struct buffer *value, const char **at,
		      bool has_escapes, int depth)
{
	const size_t length = name_length(*at, WORD_BYTES);
	const char *rest = *at + length, *end = closing_brace(rest);
	const char *fallback = text_after(rest, ":-") ?: text_after(rest, "-");

	if (!length || !end || (end != rest && !fallback) || depth == DEEPEST_DEFAULT)
		return refuse_line(scanner, "only ${NAME} and ${NAME:-DEFAULT} are replaced; put "
					    "the value in single quotes to keep it as it is");
	const char *found = look_up(scanner, *at, length);
	*at = end + 1;
	if (!fallback || (found && (*found || *rest == '-')))
		return add_text(scanner, value, found ?: "", strlen(found ?: ""));
	AUTO_FREE char *text = xstrndup(fallback, (size_t)(end - fallback));
	return add_expanded(scanner, value, text, has_escapes, depth + 1);
}

/* Libraries differ on $NAME, and passwords hold such text. So it stays unless NAME is set. */
static int add_reference(struct scanner *scanner, struct buffer *value, const char **at,
			 bool has_escapes, int depth)
{
	if (*++*at == '{') {
		++*at;
		return add_braced(scanner, value, at, has_escapes, depth);
	}
	const size_t length = name_length(*at, WORD_BYTES);
	const char *found = length ? look_up(scanner, *at, length) : NULL;
	if (found)
		*at += length;
	return add_text(scanner, value, found ?: "$", strlen(found ?: "$"));
}

/* What a backslash and `byte` stand for, or 0 if they are no escape. */
static char unescaped(char byte, bool in_quotes)
{
	static const char written[] = "nrt\\\"'$", meant[] = "\n\r\t\\\"'$";
	const char *found = byte ? strchr(written, byte) : NULL;

	return found && (in_quotes || byte == '$') ? meant[found - written] : '\0';
}

static int add_expanded(struct scanner *scanner, struct buffer *value, const char *text,
			bool has_escapes, int depth)
{
	int result = 0;

	for (const char *at = text; result == 0 && *at;) {
		const char meant = *at == '\\' ? unescaped(at[1], has_escapes) : '\0';

		if (*at == '$') {
			result = add_reference(scanner, value, &at, has_escapes, depth);
		} else {
			result = add_text(scanner, value, meant ? &meant : at, 1);
			at += meant ? 2 : 1;
		}
	}
	return result;
}

/* In single quotes a final backslash is text, as in 'C:\temp\'. */
static bool is_escape(const char *at, char quote)
{
	if (*at != '\\' || !at[1])
		return false;
	return quote == '"' || (at[1] == quote && !ends_statement(at + 2));
}

static int read_quoted(struct scanner *scanner, struct buffer *value)
{
	const char quote = *scanner->at;
	const char *at = scanner->at + 1;
	AUTO_BUFFER struct buffer inner = { 0 };

	for (; *at && *at != quote; at++) {
		if (is_escape(at, quote)) {
			buffer_add(&inner, at, quote == '"');
			at++;
		}
		buffer_add_byte(&inner, *at);
	}
	if (!*at)
		return refuse_line(scanner, "this value's quote is never closed; close it");
	if (!ends_statement(at + 1))
		return refuse_line(scanner,
				   "text follows this value's closing quote; close the quote at "
				   "the value's end, and put a backslash before any within it");
	scanner->at = at + 1;
	return quote == '"' ? add_expanded(scanner, value, buffer_text(&inner), true, 0)
			    : add_text(scanner, value, buffer_text(&inner), inner.length);
}

static int read_unquoted(struct scanner *scanner, struct buffer *value)
{
	const char *start = scanner->at, *end = start;

	if (text_starts_with_curly_quote(start))
		return refuse_line(scanner, "these are curly quotes; type straight ones: \"");
	while (*end && *end != '\n' && !(*end == '#' && isblank((unsigned char)end[-1])))
		end++;
	scanner->at = end;
	while (end > start && isblank((unsigned char)end[-1]))
		end--;
	AUTO_FREE char *text = xstrndup(start, (size_t)(end - start));
	return add_expanded(scanner, value, text, false, 0);
}

static const char *after_export(const char *at)
{
	const char *rest = text_after(at, "export");

	return rest && isblank((unsigned char)*rest) && *after_blanks(rest) != '='
		       ? after_blanks(rest)
		       : at;
}

/* Leaves the scanner on the statement's last line. */
static int read_statement(struct scanner *scanner)
{
	const char *start = after_export(after_blanks(scanner->at));
	const size_t length = name_length(start, NAME_BYTES);
	const char *sign = after_blanks(start + length);
	AUTO_BUFFER struct buffer value = { 0 };

	/* A name alone assigns nothing. */
	if (ends_statement(sign))
		return 0;
	if (!length || length > LONGEST_NAME ||
	    !(*sign == '=' || (*sign == ':' && isblank((unsigned char)sign[1]))))
		return refuse_line(scanner,
				   "this is not NAME=VALUE; start a comment with #, and put a "
				   "value of several lines in quotes");
	if (++scanner->assignments > LIMIT_ENV_RULES)
		return refuse_line(scanner, "there are too many variables; remove some");
	scanner->at = after_blanks(sign + 1);
	const int result = *scanner->at && strchr("\"'`", *scanner->at)
				   ? read_quoted(scanner, &value)
				   : read_unquoted(scanner, &value);
	if (result < 0)
		return result;
	AUTO_FREE char *name = xstrndup(start, length);
	scanner->reader->assign(scanner->reader->context, name, buffer_text(&value));
	return 0;
}

static void unify_line_ends(struct buffer *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < text->length; i++)
		if (text->data[i] != '\r')
			text->data[kept++] = text->data[i];
		else if (text->data[i + 1] != '\n')
			text->data[kept++] = '\n';
	text->length = kept;
	buffer_add(text, "", 0);
}

int dotenv_parse(const char *path, const struct buffer *bytes, const struct dotenv_reader *reader,
		 struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_add(&text, buffer_text(bytes), bytes->length);
	text_make_utf8(&text);
	unify_line_ends(&text);
	struct scanner scanner = { path, reader, buffer_text(&text), .error = error };
	scanner.statement = strchr(scanner.text, '\0');
	if (scanner.statement != scanner.text + text.length)
		return refuse_line(&scanner, "it holds a NUL byte; save it as UTF-8");
	for (scanner.at = scanner.text; *scanner.at; scanner.at += *scanner.at == '\n') {
		/* Files that were joined have a mark each. */
		scanner.statement = scanner.at = text_after(scanner.at, UTF8_MARK) ?: scanner.at;
		const int result = read_statement(&scanner);
		if (result < 0)
			return result;
		scanner.at = strchrnul(scanner.at, '\n');
	}
	return 0;
}
