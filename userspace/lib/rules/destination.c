#include "rules/destination.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define DIGITS "0123456789"

static const uint8_t ipv4_mapped[16] = { [10] = 0xff, [11] = 0xff };
static const struct address_range loopback[2] = {
	{ { [10] = 0xff, [11] = 0xff, [12] = 127 }, IPV4_PREFIX + 8 },
	{ { [15] = 1 }, 128 },
};

bool address_is_network(const uint8_t address[16], uint8_t prefix)
{
	return address_within(address, address, prefix);
}

/* A decimal number that fills `length` bytes, or -1. A leading zero might be meant as octal. */
static long parse_number(const char *text, size_t length)
{
	if (!length || length > 5 || strspn(text, DIGITS) != length || (length > 1 && *text == '0'))
		return -1;
	return strtol(text, NULL, 10);
}

int port_range_parse(const char *text, struct port_range *ret, struct error *error)
{
	const char *dash = strchr(text, '-');
	long first = parse_number(text, strcspn(text, "-"));
	long last = dash ? parse_number(dash + 1, strlen(dash + 1)) : first;

	if (text_equal(text, "*")) {
		first = 1;
		last = UINT16_MAX;
	}
	if (first < 1 || last < 1 || first > UINT16_MAX || last > UINT16_MAX)
		return fail(error, -EINVAL,
			    "\"%.100s\" is not a port; write a number from 1 to 65535, a range "
			    "such as 8000-8099, or * for every port",
			    text);
	if (first > last)
		return fail(error, -EINVAL, "the ports %s run backwards; write %ld-%ld", text, last,
			    first);
	*ret = (struct port_range){ (uint16_t)first, (uint16_t)last };
	return 0;
}

/* `ret_port` is NULL if there is none. IPv6 without brackets cannot have one. */
static int split_port(const char *text, char **ret_host, const char **ret_port, struct error *error)
{
	const char *colon = strchr(text, ':'), *scheme = strstr(text, "://");

	if (scheme)
		return fail(error, -EINVAL,
			    "\"%.200s\" is a URL; write only its host and port: %.*s", text,
			    (int)strcspn(scheme + 3, "/"), scheme + 3);
	if (text[0] == '[') {
		const char *end = strchr(text, ']');

		if (!end || (end[1] && end[1] != ':'))
			return fail(error, -EINVAL,
				    "\"%.200s\" is not a destination; write IPv6 like "
				    "\"[2001:db8::/32]:443\"",
				    text);
		*ret_host = xstrndup(text + 1, (size_t)(end - text) - 1);
		*ret_port = end[1] ? end + 2 : NULL;
	} else if (colon && strchr(colon + 1, ':')) {
		return fail(error, -EINVAL,
			    "in \"%.200s\" a port cannot be told from the address; put IPv6 in "
			    "brackets, like \"[2001:db8::1]:443\"",
			    text);
	} else {
		*ret_host = xstrndup(text, strcspn(text, ":"));
		*ret_port = colon ? colon + 1 : NULL;
	}
	return 0;
}

static bool is_localhost(const char *host)
{
	return strcasecmp(host, "localhost") == 0 || strcasecmp(host, "localhost.") == 0;
}

static int parse_address(const char *text, uint8_t ret[16], struct error *error)
{
	memcpy(ret, ipv4_mapped, 16);
	if (inet_pton(AF_INET, text, ret + 12) == 1 || inet_pton(AF_INET6, text, ret) == 1)
		return 0;
	return fail(error, -EINVAL,
		    "\"%.200s\" is not an address; write it like 192.0.2.4, 192.0.2.0/24 or "
		    "\"[2001:db8::4]\"",
		    text);
}

static bool is_meant_as_name(const char *host)
{
	return text_equal(host, "*") ||
	       (!strchr(host, ':') && strspn(host, DIGITS ".*") < strcspn(host, "/"));
}

static int parse_name(const char *host, struct destination *ret, struct error *error)
{
	ret->range_count = 0;
	if (strchr(host, '/'))
		return fail(
			error, -EINVAL,
			"\"%.200s\" has a path; write the host alone, and limit it with `paths`",
			host);
	return host_pattern_parse(host, ret->name, error);
}

static int parse_range(const char *text, struct address_range *ret, struct error *error)
{
	const char *slash = strchr(text, '/');
	AUTO_FREE char *address = xstrndup(text, strcspn(text, "/"));
	const long most = strchr(address, ':') ? 128 : 32;
	const long prefix = slash ? parse_number(slash + 1, strlen(slash + 1)) : most;
	const int result = parse_address(address, ret->address, error);

	if (result < 0)
		return result;
	if (prefix < 0 || prefix > most)
		return fail(error, -EINVAL,
			    "the prefix of \"%.200s\" must be a number from 0 to %ld", text, most);
	ret->prefix = (uint8_t)(prefix + 128 - most);
	if (!address_is_network(ret->address, ret->prefix)) {
		address_keep_prefix(ret->address, ret->prefix, ret->address);
		AUTO_FREE char *network = address_format(ret->address);
		return fail(error, -EINVAL,
			    "%s has bits set past its prefix; write %s/%d for the range, or %s for "
			    "the one address",
			    text, network,
			    ret->prefix - (address_is_ipv4(ret->address) ? IPV4_PREFIX : 0),
			    address);
	}
	if (prefix == most &&
	    (!memcmp(ret->address, ipv4_mapped, 16) || !memcmp(ret->address, &in6addr_any, 16)))
		return fail(error, -EINVAL,
			    "%s is no machine's address; write localhost for this one, or %s/0 for "
			    "every address",
			    address, address);
	return 0;
}

int destination_parse(const char *text, struct destination *ret, struct error *error)
{
	struct destination parsed = { .ports = { { 80, 80 }, { 443, 443 } } };
	AUTO_FREE char *host = NULL;
	const char *port = NULL;
	int result = split_port(text, &host, &port, error);

	if (result < 0)
		return result;
	parsed.range_count = is_localhost(host) ? 2 : 1;
	parsed.names_ports = port != NULL;
	parsed.port_count = port ? 1 : 2;
	if (is_localhost(host))
		memcpy(parsed.ranges, loopback, sizeof(loopback));
	else if (is_meant_as_name(host))
		result = parse_name(host, &parsed, error);
	else
		result = parse_range(host, parsed.ranges, error);
	if (result == 0 && port)
		result = port_range_parse(port, parsed.ports, error);
	if (result == 0)
		*ret = parsed;
	return result;
}

int endpoint_parse(const char *text, uint8_t ret_address[16], uint16_t *ret_port,
		   struct error *error)
{
	AUTO_FREE char *host = NULL;
	const char *port = NULL;
	int result = split_port(text, &host, &port, error);

	if (result < 0)
		return result;
	result = parse_address(is_localhost(host) ? "127.0.0.1" : host, ret_address, error);
	if (result < 0)
		return result;
	const long number = port ? parse_number(port, strlen(port)) : -1;
	if (number < 1 || number > UINT16_MAX)
		return fail(error, -EINVAL,
			    "\"%.200s\" needs one port from 1 to 65535, as in 192.0.2.4:443", text);
	*ret_port = (uint16_t)number;
	return 0;
}
