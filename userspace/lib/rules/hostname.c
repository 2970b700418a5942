#include "rules/hostname.h"

#include <ctype.h>
#include <errno.h>
#include <idn2.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static bool is_ascii(const char *text)
{
	while (*text && isascii((unsigned char)*text))
		text++;
	return !*text;
}

static int to_ascii(const char *name, char **ret, struct error *error)
{
	uint8_t *converted = NULL;

	if (is_ascii(name)) {
		*ret = xstrdup(name);
		return 0;
	}
	const int result = idn2_lookup_u8((const uint8_t *)name, &converted,
					  IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL);
	if (result != IDN2_OK)
		return fail(error, -EINVAL,
			    "\"%.200s\" is not an international host name (%s); retype it, or "
			    "write its xn-- form",
			    name, idn2_strerror(result));
	*ret = xstrdup((const char *)converted);
	idn2_free(converted);
	return 0;
}

static int refuse_name(const char *text, const char *name, struct error *error)
{
	if (strchr(name, '*'))
		return fail(error, -EINVAL,
			    "in \"%.200s\" the * can stand only for the whole start of a name, as "
			    "in \"*.example.org\"",
			    text);
	if (name[0] == '.' && host_name_is_valid(name + 1))
		return fail(error, -EINVAL,
			    "\"%.200s\" starts with a dot; write \"*%s\" for the names below it",
			    text, name);
	return fail(error, -EINVAL,
		    "\"%.200s\" is not a host name; write one like api.example.org, of at most %d "
		    "letters, digits, hyphens and dots",
		    text, HOST_NAME_BYTES);
}

int host_pattern_parse(const char *text, char ret[static HOST_PATTERN_SIZE], struct error *error)
{
	const char *below = text_after(text, "*.");
	AUTO_FREE char *name = NULL;
	const int result = to_ascii(below ?: text, &name, error);

	if (result < 0)
		return result;
	const size_t length = strlen(name);
	for (size_t i = 0; i < length; i++)
		name[i] = (char)tolower((unsigned char)name[i]);
	if (length && name[length - 1] == '.')
		name[length - 1] = '\0';
	if (!host_name_is_valid(name) && !text_equal(text, "*"))
		return refuse_name(text, name, error);
	snprintf(ret, HOST_PATTERN_SIZE, "%s%s", below ? "*." : "", name);
	return 0;
}
