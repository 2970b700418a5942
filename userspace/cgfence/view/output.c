#include "cgfence/view/output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/sentence.h"
#include "base/text.h"

static bool wants_colour(void)
{
	const char *no_colour = getenv("NO_COLOR");

	return !(no_colour && *no_colour) && !text_equal(getenv("TERM"), "dumb") &&
	       isatty(STDOUT_FILENO);
}

void print_escaped(enum style style, const char *text)
{
	static const char *const codes[] = { [STYLE_BOLD] = "1",
					     [STYLE_GOOD] = "32",
					     [STYLE_DOUBTFUL] = "33",
					     [STYLE_BAD] = "1;31" };

	if (style != STYLE_PLAIN && wants_colour())
		printf("\033[%sm%s\033[0m", codes[style], text);
	else
		fputs(text, stdout);
}

static PRINTF_LIKE(2, 0) void print_formatted(enum style style, const char *format, va_list values)
{
	AUTO_FREE char *text = xvasprintf(format, values);
	AUTO_FREE char *safe = text_for_terminal(text);

	print_escaped(style, safe);
}

void print_styled(enum style style, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	print_formatted(style, format, values);
	va_end(values);
}

void print_line(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	print_formatted(STYLE_PLAIN, format, values);
	va_end(values);
	putchar('\n');
}

void print_json(const json_t *object)
{
	AUTO_FREE char *line = json_to_line(object);

	fputs(line, stdout);
}

void remark(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	AUTO_FREE char *text = xvasprintf(format, values);
	va_end(values);
	AUTO_FREE char *safe = sentence_for_terminal(text);
	fflush(stdout);
	fprintf(stderr, "cgfence: %s\n", safe);
}

void remark_notes(const struct strlist *notes)
{
	FOR_EACH(note, notes)
		remark("note: %s", *note);
}

char *member_bytes(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (json_is_integer(value))
		return xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	return json_to_bytes(value) ?: xstrdup("");
}

size_t output_columns(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

size_t columns_of(const char *text)
{
	size_t columns = 0;

	for (; *text; text++)
		columns += (*text & 0xc0) != 0x80;
	return columns;
}
