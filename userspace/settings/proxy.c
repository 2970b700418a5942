/* `upstream_proxy` and `no_proxy`. No error repeats the URL, which may hold a password. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "base/url.h"
#include "cgfence/limits.h"
#include "ip/address.h"
#include "rules/destination.h"
#include "settings/sections.h"

static char *percent_decode(const char *text, size_t length)
{
	struct buffer plain = { 0 };

	for (size_t i = 0; i < length; i++) {
		const bool is_escape = text[i] == '%' && i + 2 < length &&
				       isxdigit((unsigned char)text[i + 1]) &&
				       isxdigit((unsigned char)text[i + 2]);

		buffer_add_byte(
			&plain,
			(char)(is_escape ? strtol((char[]){ text[i + 1], text[i + 2], 0 }, NULL, 16)
					 : text[i]));
		i += is_escape ? 2 : 0;
	}
	return buffer_take(&plain);
}

/* A name or an address, or NULL. */
static char *parse_server(const char *place, uint16_t *ret_port)
{
	struct destination server = { 0 };
	struct error ignored;
	uint8_t address[16];

	if (endpoint_parse(place, address, ret_port, &ignored) == 0)
		return address_format(address);
	if (destination_parse(place, &server, &ignored) < 0 || !host_name_is_valid(server.name) ||
	    !server.names_ports || server.ports[0].first != server.ports[0].last)
		return NULL;
	*ret_port = server.ports[0].first;
	return xstrdup(server.name);
}

int parse_upstream_proxy(struct parser *parser, const struct key *key, const struct node *value)
{
	const char *rest = text_after(value->text ?: "", "http://") ?: "";
	/* The login is taken off first, since here a password may hold a bare / or #. */
	const char *at = strrchr(rest, '@');
	AUTO_FREE char *login = at ? percent_decode(rest, (size_t)(at - rest)) : NULL;
	AUTO_FREE char *without_login = xasprintf("http://%s", at ? at + 1 : rest);
	AUTO_URL struct url url = { 0 };
	AUTO_FREE char *host = NULL;
	uint16_t port = 0;

	if (url_split(without_login, &url) && (!*url.path || text_equal(url.path, "/")))
		host = parse_server(url.place, &port);
	if (!host)
		return refuse(parser, value, "write `%s` as http://[USER:PASSWORD@]HOST:PORT",
			      key->name);
	store_member(parser, "proxy", json_from_bytes(host));
	store_member(parser, "proxy_port", json_integer(port));
	return login ? store_member(parser, "proxy_login", json_from_bytes(login)) : 0;
}

int parse_proxy_exemption(struct parser *parser, const struct key *key, const struct node *value)
{
	json_t *list = list_member(parser, key->name);
	char pattern[HOST_PATTERN_SIZE];
	int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	result = host_pattern_parse(value->text, pattern, parser->error);
	if (result < 0)
		return blame_node(parser, value, result);
	if (json_array_size(list) == LIMIT_PROXY_EXEMPTIONS)
		return refuse(parser, value, "more than %d names; merge some with \"*.\"",
			      LIMIT_PROXY_EXEMPTIONS);
	return json_array_append_new(list, json_from_bytes(pattern));
}
