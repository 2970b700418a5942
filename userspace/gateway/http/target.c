#include "gateway/http/target.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "rules/hosts.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

char *host_normalise(const char *bytes, size_t length)
{
	if (length && bytes[length - 1] == '.')
		length--;
	AUTO_FREE char *name = xstrndup(bytes, length);

	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return strlen(name) == length && host_name_is_valid(name) ? TAKE(name) : NULL;
}

static bool is_address(const char *text, size_t length)
{
	if (text[0] == '[')
		return text[length - 1] == ']' && strspn(text + 1, HEX_DIGITS ":.") == length - 2;
	return strspn(text, "0123456789.") == length;
}

static bool read_authority(struct target *target)
{
	const char *text = target->authority, *bracket = strchr(text, ']');
	const char *colon = strchrnul(bracket ?: text, ':'), *port = *colon ? colon + 1 : colon;
	const size_t length = (size_t)(colon - text);

	if (*port) {
		const unsigned long number = strtoul(port, NULL, 10);

		if (port[strspn(port, "0123456789")] || !number || number > UINT16_MAX)
			return false;
		target->port = (uint16_t)number;
	}
	target->host = host_normalise(text, length);
	return target->host || is_address(text, length);
}

/* With a whole URL, some servers heed it and some the Host header, so the two must agree. */
static const char *read_whole_url(struct target *target, const char **text, bool secure)
{
	const char *scheme = secure ? "https://" : "http://";

	if (strncasecmp(*text, scheme, strlen(scheme)) != 0)
		return "its target is neither a path nor a URL of this server";
	*text += strlen(scheme);

	const size_t length = strcspn(*text, "/?");
	AUTO_FREE char *authority = xstrndup(*text, length);

	*text += length;
	if (!target->authority)
		target->authority = TAKE(authority);
	else if (strcasecmp(authority, target->authority) != 0)
		return "its URL and its Host header name different servers";
	return NULL;
}

const char *target_read(struct target *target, const struct http_message *request, bool secure)
{
	const char *text = buffer_text(&request->line),
		   *host = http_message_header(request, "Host");
	const bool is_server_wide = text_equal(text, "*") && http_message_asks(request, "OPTIONS");

	*target = (struct target){ .authority = host ? xstrdup(host) : NULL };
	if (http_message_count(request, "Host") > 1)
		return "it has more than one Host header";
	if (strpbrk(text, "# \t"))
		return "its target holds a character that it may not";
	if (text[0] != '/' && !is_server_wide) {
		const char *problem = read_whole_url(target, &text, secure);

		if (problem)
			return problem;
	}
	if (target->authority && !read_authority(target))
		return "its Host header is not a host name";

	const size_t length = strcspn(text, "?");
	target->raw_path = length ? xstrndup(text, length) : xstrdup("/");
	target->query = xstrdup(text + length);
	url_path_read(&target->path, target->raw_path);
	return NULL;
}

void target_done(struct target *target)
{
	free(target->host);
	free(target->authority);
	free(target->raw_path);
	free(target->query);
	url_path_done(&target->path);
	*target = (struct target){ 0 };
}
