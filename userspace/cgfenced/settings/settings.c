#include "cgfenced/settings/settings.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/schema.h"
#include "rules/destination.h"

#define DEFAULT_GRACE 600
#define LONGEST_GRACE 86400
#define MOST_EXEMPTIONS 200

struct settings_parser {
	struct parser parser; /* first, so that the one leads to the other */
	struct daemon_settings *settings;
};

struct daemon_settings *settings_of(struct parser *parser)
{
	return ((struct settings_parser *)parser)->settings;
}

static int parse_version(struct parser *parser, const struct key *key, const struct node *value)
{
	(void)key;
	return text_equal(value->text, "1")
		       ? 0
		       : refuse(parser, value,
				"this cgfenced reads only `version: 1`; write that, or upgrade");
}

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

/* The text is never repeated in an error, since it may hold a password. */
static int parse_proxy(struct parser *parser, const struct key *key, const struct node *value)
{
	struct daemon_settings *settings = settings_of(parser);
	const char *rest = value->type == NODE_TEXT ? text_after(value->text, "http://") : NULL;
	const char *at = rest ? strrchr(rest, '@') : NULL;
	const char *host = at ? at + 1 : (rest ?: "");
	const char *slash = strchrnul(host, '/');
	AUTO_FREE char *place = xstrndup(host, (size_t)(slash - host));
	struct destination proxy = { 0 };
	uint8_t address[16];
	const bool is_address =
		endpoint_parse(place, address, &settings->proxy_port, parser->error) == 0;

	if (strlen(slash) > 1 ||
	    (!is_address && (destination_parse(place, &proxy, parser->error) < 0 ||
			     !host_name_is_valid(proxy.name) || !proxy.names_ports ||
			     proxy.ports[0].first != proxy.ports[0].last)))
		return refuse(parser, value, "write `%s` as http://[USER:PASSWORD@]HOST:PORT",
			      key->name);
	settings->proxy = is_address ? address_format(address) : xstrdup(proxy.name);
	settings->proxy_port = is_address ? settings->proxy_port : proxy.ports[0].first;
	settings->proxy_login = at ? percent_decode(rest, (size_t)(at - rest)) : NULL;
	return 0;
}

static int parse_exemption(struct parser *parser, const struct key *key, const struct node *value)
{
	struct strlist *list = &settings_of(parser)->no_proxy;
	char pattern[HOST_PATTERN_SIZE];
	const int result =
		expect_word(parser, key, value)
			?: blame_node(parser, value,
				      host_pattern_parse(value->text, pattern, parser->error));

	if (result < 0)
		return result;
	if (list->count == MOST_EXEMPTIONS)
		return refuse(parser, value, "more than %d names; merge some with \"*.\"",
			      MOST_EXEMPTIONS);
	strlist_add(list, pattern);
	return 0;
}

int parse_public_file(struct parser *parser, const struct key *key, const struct node *value,
		      char **ret)
{
	const int result = expect_word(parser, key, value);
	struct stat status;

	if (result < 0)
		return result;
	if (value->text[0] != '/' || stat(value->text, &status) < 0 || !(status.st_mode & S_IROTH))
		return refuse(parser, value,
			      "cannot read %.200s; write the absolute path of a PEM file that "
			      "everyone may read",
			      value->text);
	*ret = xstrdup(value->text);
	return 0;
}

static int parse_ca_file(struct parser *parser, const struct key *key, const struct node *value)
{
	return parse_public_file(parser, key, value, &settings_of(parser)->ca_file);
}

int parse_seconds(struct parser *parser, const struct key *key, const struct node *value, int most,
		  uint32_t *ret)
{
	char *end = NULL;
	const long seconds = value->type == NODE_TEXT ? strtol(value->text, &end, 10) : 0;

	if (seconds < 1 || seconds > most || *end)
		return refuse(parser, value, "write `%s` as a number of seconds, from 1 to %d",
			      key->name, most);
	*ret = (uint32_t)seconds;
	return 0;
}

static int parse_grace(struct parser *parser, const struct key *key, const struct node *value)
{
	return parse_seconds(parser, key, value, LONGEST_GRACE,
			     &settings_of(parser)->address_grace);
}

static int parse_monitoring(struct parser *parser, const struct key *key, const struct node *value)
{
	return monitor_settings_parse(parser, key, value, &settings_of(parser)->monitor);
}

static const struct key keys[] = {
	{ .name = "version", .parse = parse_version },
	{ .name = "require", .parse = parse_list, .item = parse_required_program },
	{ .name = "bundle", .parse = parse_bundle_settings },
	{ .name = "upstream_proxy", .parse = parse_proxy },
	{ .name = "no_proxy", .parse = parse_list, .item = parse_exemption },
	{ .name = "ca_file", .parse = parse_ca_file },
	{ .name = "address_grace", .parse = parse_grace },
	{ .name = "log", .parse = parse_monitoring },
	{ .name = "sinks", .parse = parse_monitoring },
	{ .name = "metrics", .parse = parse_monitoring },
	{ 0 },
};

int daemon_settings_read(const char *path, struct daemon_settings *ret, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_DOCUMENT struct document document = { 0 };
	struct settings_parser reader = { { .document = &document, .top = keys, .error = error },
					  ret };
	int result = file_read(AT_FDCWD, path, LIMIT_POLICY_BYTES, &text);

	*ret = (struct daemon_settings){ .address_grace = DEFAULT_GRACE };
	if (result == -ENOENT)
		return 0;
	if (result < 0)
		return fail(error, result, "cannot read %s: %s", path, strerror(-result));
	result = document_parse(path, &text, &document, error);
	if (result < 0 || !document.root)
		return result;
	const struct node *version = node_member(document.root, "version");
	result = version ? parse_version(&reader.parser, keys, version) : 0;
	return result
		       ?: parse_mapping(&reader.parser, &(struct key){ "this file", .keys = keys },
					document.root);
}

void daemon_settings_done(struct daemon_settings *settings)
{
	strlist_done(&settings->require);
	bundle_settings_done(&settings->bundle);
	free(settings->proxy);
	free(settings->proxy_login);
	strlist_done(&settings->no_proxy);
	free(settings->ca_file);
	monitor_settings_done(&settings->monitor);
	*settings = (struct daemon_settings){ 0 };
}
