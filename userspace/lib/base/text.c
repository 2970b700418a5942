#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"

/* The length of the well-formed UTF-8 character at `bytes`, or 0. */
static size_t decode(const unsigned char *bytes, size_t length, uint32_t *ret)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };

	if (bytes[0] < 0x80) {
		*ret = bytes[0];
		return 1;
	}
	const size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > length)
		return 0;
	uint32_t point = bytes[0] & (0x7fU >> size);
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (bytes[i] & 0x3f);
	}
	if (point < smallest[size] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		return 0;
	*ret = point;
	return size;
}

static bool steers_a_terminal(uint32_t point)
{
	return point < 0x20 || (point >= 0x7f && point <= 0x9f) || point == 0x61c ||
	       (point >= 0x200b && point <= 0x200f) || (point >= 0x2028 && point <= 0x202e) ||
	       (point >= 0x2060 && point <= 0x2069) || point == 0xfeff ||
	       (point >= 0xe0000 && point <= 0xe007f);
}

static bool starts_an_escape(const char *bytes, size_t length)
{
	return length >= 4 && bytes[0] == '\\' && bytes[1] == 'x' &&
	       isxdigit((unsigned char)bytes[2]) && isxdigit((unsigned char)bytes[3]);
}

/* Most text is printable ASCII without a backslash, which every escape leaves as it is. */
static bool is_plain(const char *bytes, size_t length)
{
	for (size_t at = 0; at < length; at++)
		if (bytes[at] < ' ' || bytes[at] > '~' || bytes[at] == '\\')
			return false;
	return true;
}

static char *escape(const char *bytes, size_t length, bool for_terminal, const char *also)
{
	struct buffer out = { 0 };

	if (!*also && is_plain(bytes, length))
		return xstrndup(bytes, length);
	for (size_t at = 0, size; at < length; at += size) {
		uint32_t point = 0;

		size = decode((const unsigned char *)bytes + at, length - at, &point);
		if (point && !starts_an_escape(bytes + at, length - at) &&
		    !(for_terminal && steers_a_terminal(point)) && !strchr(also, bytes[at])) {
			buffer_add(&out, bytes + at, size);
			continue;
		}
		size = 1;
		buffer_printf(&out, "\\x%02x", (unsigned char)bytes[at]);
	}
	return buffer_take(&out);
}

char *text_escape(const char *bytes, size_t length)
{
	return escape(bytes, length, false, "");
}

char *text_for_terminal(const char *bytes)
{
	return escape(bytes, strlen(bytes), true, "");
}

char *text_unescape(const char *text)
{
	AUTO_BUFFER struct buffer out = { 0 };

	if (!strchr(text, '\\'))
		return xstrdup(text);
	for (size_t at = 0, length = strlen(text); at < length; at++) {
		char byte = text[at];

		if (starts_an_escape(text + at, length - at)) {
			byte = (char)strtol((char[]){ text[at + 2], text[at + 3], 0 }, NULL, 16);
			at += 3;
		}
		if (!byte)
			return NULL;
		buffer_add_byte(&out, byte);
	}
	return buffer_take(&out);
}

char *text_for_shell(const char *bytes)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+./:@,=";

	if (*bytes && !bytes[strspn(bytes, plain)])
		return xstrdup(bytes);
	AUTO_FREE char *escaped = escape(bytes, strlen(bytes), true, "'\\");
	return xasprintf("%s'%s'", text_equal(escaped, bytes) ? "" : "$", escaped);
}

bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *text_after(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++)
		if (*text != *prefix)
			return NULL;
	return text;
}

const char *path_beneath(const char *path, const char *folder)
{
	if (text_equal(path, folder))
		return "";
	const char *rest = text_after(path, text_equal(folder, "/") ? "" : folder);
	return rest && *rest == '/' ? rest : NULL;
}

char *path_graft(const char *folder, const char *rest)
{
	return xasprintf("%s%s", *rest && text_equal(folder, "/") ? "" : folder, rest);
}
