#include "decide/url_path.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "rules/pattern.h"

#define DECODING_ROUNDS 4

/* The byte that "%XX" at `text` stands for, or -1. */
static int escaped_byte(const char *text)
{
	if (text[0] != '%' || !isxdigit((unsigned char)text[1]) ||
	    !isxdigit((unsigned char)text[2]))
		return -1;
	return (int)strtol((char[]){ text[1], text[2], 0 }, NULL, 16);
}

/* A NUL becomes another control character, so that it cuts nothing short. */
static char *decode(const char *text, bool keep_slashes, bool is_pattern)
{
	struct buffer out = { 0 };

	while (*text) {
		const int byte = escaped_byte(text);

		if (byte < 0)
			buffer_add_byte(&out, *text);
		else if (byte == '/' && keep_slashes)
			buffer_add_text(&out, "%2F");
		else if (byte == '\\' && !keep_slashes)
			buffer_add_byte(&out, '/');
		else if (is_pattern && byte && strchr("*?\\", byte))
			buffer_printf(&out, "\\%c", byte);
		else
			buffer_add_byte(&out, (char)(byte ?: 1));
		text += byte < 0 ? 1 : 3;
	}
	return buffer_take(&out);
}

/* Takes over `text`. Drops empty segments, and from each the part that begins with a `cut`. */
static char *rejoin(char *text, const char *separators, const char *cut)
{
	struct buffer out = { 0 };

	for (char *rest = text, *segment; (segment = strsep(&rest, separators));) {
		segment[strcspn(segment, cut)] = '\0';
		if (!*segment)
			continue;
		buffer_add_byte(&out, '/');
		buffer_add_text(&out, segment);
	}
	free(text);
	return out.length ? buffer_take(&out) : xstrdup("/");
}

static char *without_dots(const char *raw)
{
	AUTO_FREE char *copy = xstrdup(raw);
	struct buffer out = { 0 };
	bool is_folder = true;

	for (char *rest = copy, *segment; (segment = strsep(&rest, "/"));) {
		AUTO_FREE char *plain = decode(segment, true, false);

		is_folder = !*plain || text_equal(plain, ".") || text_equal(plain, "..");
		if (!is_folder) {
			buffer_add_byte(&out, '/');
			buffer_add_text(&out, segment);
		} else if (text_equal(plain, "..") && out.length) {
			out.length =
				(size_t)((char *)memrchr(out.data, '/', out.length) - out.data);
			out.data[out.length] = '\0';
		}
	}
	if (is_folder)
		buffer_add_byte(&out, '/');
	return buffer_take(&out);
}

static bool has_broken_escape(const char *text)
{
	for (; (text = strchr(text, '%')); text++)
		if (escaped_byte(text) < 0)
			return true;
	return false;
}

/* Bytes that end a string or spell a dot the long way, and segments that may be read as "..". */
static bool could_climb(const char *bare)
{
	for (const char *at = bare; *at; at++) {
		const unsigned char byte = (unsigned char)*at;

		if (iscntrl(byte) || byte == 0xc0 || byte == 0xc1 || escaped_byte(at) >= 0)
			return true;
		if ((byte == '/' || byte == '\\') && text_after(at + 1, "..") &&
		    strchr("/\\;?#", at[3 + strspn(at + 3, " ")]))
			return true;
	}
	return false;
}

void url_path_read(struct url_path *path, const char *raw)
{
	path->normal = without_dots(raw);
	path->whole = rejoin(decode(path->normal, true, false), "/", "");
	path->split = rejoin(decode(path->normal, false, false), "/\\", ";");
	path->bare = xstrdup(path->normal);
	for (int round = 0; round < DECODING_ROUNDS; round++) {
		AUTO_FREE char *encoded = path->bare;

		path->bare = decode(encoded, false, false);
	}
	path->ambiguous = has_broken_escape(path->normal) || could_climb(path->bare);
}

void url_path_done(struct url_path *path)
{
	free(path->normal);
	free(path->whole);
	free(path->split);
	free(path->bare);
	*path = (struct url_path){ 0 };
}

/* Takes over `pattern`. */
static bool reading_matches(const char *reading, char *pattern)
{
	size_t length = strlen(pattern);
	bool beneath = false;

	for (; length >= 3 && text_equal(pattern + length - 3, "/**"); beneath = true)
		pattern[length -= 3] = '\0';
	const bool matches = beneath ? !length || pattern_covers(pattern, reading)
				     : pattern_matches(pattern, reading);

	free(pattern);
	return matches;
}

bool url_path_matches(const struct url_path *path, const char *pattern)
{
	return !path->ambiguous &&
	       reading_matches(path->whole, rejoin(decode(pattern, true, true), "/", "")) &&
	       reading_matches(path->split, rejoin(decode(pattern, false, true), "/", ";"));
}
