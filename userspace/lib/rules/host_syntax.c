/* Which texts a host rule may hold. */
#include <string.h>

#include "base/text.h"
#include "rules/hosts.h"

#define METHOD_BYTES 32
#define PATTERN_BYTES 1024

bool host_pattern_is_valid(const char *pattern)
{
	return pattern && (text_equal(pattern, "*") ||
			   host_name_is_valid(text_after(pattern, "*.") ?: pattern));
}

bool http_method_is_valid(const char *method)
{
	const size_t length = strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-");

	return length && length <= METHOD_BYTES && !method[length];
}

static bool is_one_word(const char *text)
{
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
		if (*byte <= ' ' || *byte == 0x7f || *byte == '\\')
			return false;
	return strlen(text) <= PATTERN_BYTES;
}

/* Requests are matched once normalised, so what normalising removes could never match. */
bool http_path_pattern_is_valid(const char *pattern)
{
	AUTO_FREE char *closed = xasprintf("%s/", pattern);

	return pattern[0] == '/' && is_one_word(pattern) && !strpbrk(pattern, "#?") &&
	       !strstr(pattern, "//") && !strstr(closed, "/./") && !strstr(closed, "/../");
}

bool ref_pattern_is_valid(const char *pattern)
{
	const char *rest = text_after(pattern + (*pattern == '!'), "refs/");

	return rest && *rest && is_one_word(pattern) && !strstr(pattern, "//") &&
	       !strstr(pattern, "..");
}

bool mutation_name_is_valid(const char *name)
{
	const size_t length =
		strspn(name, "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");

	return length && length <= PATTERN_BYTES && !name[length];
}
