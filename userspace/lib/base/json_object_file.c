#include "base/json_object_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HIGH_HALF "89abAB"
#define LOW_HALF "cdefCDEF"
#define HEX_DIGITS "01234567" HIGH_HALF LOW_HALF
#define ESCAPE_BYTES 6

static bool is_half(const char *escape, const char *third_digits)
{
	return strncasecmp(escape, "\\ud", 3) == 0 && strspn(escape + 3, HEX_DIGITS) >= 3 &&
	       strchr(third_digits, escape[3]);
}

/* JavaScript writes half of a UTF-16 pair where it has cut a text short. Jansson refuses that. */
static void mend_halves(char *text)
{
	for (char *at = text; at && (at = strchr(at, '\\')) && at[1]; at += 2)
		if (is_half(at, HIGH_HALF) && is_half(at + ESCAPE_BYTES, LOW_HALF))
			at += ESCAPE_BYTES;
		else if (is_half(at, HIGH_HALF LOW_HALF))
			memcpy(at, (const char[]){ '\\', 'u', 'f', 'f', 'f', 'd' }, ESCAPE_BYTES);
}

json_t *json_object_parse(struct buffer *text, struct error *error)
{
	json_error_t problem = { 0 };

	if (strncmp(buffer_text(text), BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		buffer_drop_front(text, strlen(BYTE_ORDER_MARK));
	mend_halves(text->data);
	json_auto_t *value =
		text->length ? json_loadb(text->data, text->length, JSON_ALLOW_NUL, &problem)
			     : json_object();
	if (json_is_object(value))
		return TAKE(value);
	/* Jansson's own text quotes the file, which may hold a token there. */
	if (value)
		error_set(error, "it is no JSON object");
	else
		error_set(error, "line %d is not JSON", problem.line);
	return NULL;
}

json_t *json_object_read(const char *path, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = file_read(AT_FDCWD, path, LARGEST_JSON_FILE, &text);

	if (result == 0 || result == -ENOENT)
		return json_object_parse(&text, error);
	error_set(error, "%s", strerror(-result));
	return NULL;
}
