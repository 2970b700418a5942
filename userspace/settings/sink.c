/* One entry of `sinks`. No error repeats a URL or a header's value, which may hold a secret. */
#include <string.h>
#include <strings.h>
#include <sys/un.h>

#include "base/text.h"
#include "base/url.h"
#include "cgfence/limits.h"
#include "policy/parse/sections.h"
#include "settings/sections.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define LEAST_EVENT_BYTES 2048
#define HTTP_KEYS "headers header_files compress proxy"
#define TLS_KEYS "ca_file cert_file key_file"
#define COMMON_KEYS "type name url format types max_size backfill"

static const struct sink_type {
	const char *name, *schemes, *keys, *example;
} types[] = {
	{ "journald", "unix", "", "unix:///run/systemd/journal/socket" },
	{ "syslog", "udp tcp tls", "facility " TLS_KEYS, "tls://HOST:6514, or tcp:// or udp://" },
	{ "otlp", "http https", HTTP_KEYS " " TLS_KEYS, "https://HOST:4318" },
	{ "webhook", "http https", "body " HTTP_KEYS " " TLS_KEYS, "https://HOST/PATH" },
	{ "splunk", "http https", HTTP_KEYS " " TLS_KEYS, "https://HOST:8088" },
	{ "elasticsearch", "http https", HTTP_KEYS " " TLS_KEYS,
	  "https://HOST:9200, or that with /INDEX/_bulk" },
};

static const char *const choices[][2] = {
	{ "type", "journald syslog otlp webhook splunk elasticsearch" },
	{ "format", "native ocsf" },
	{ "body", "array lines" },
	{ "facility",
	  "auth authpriv daemon local0 local1 local2 local3 local4 local5 local6 local7" },
	{ "types",
	  "denial lost start stop grant revoke request reload health unreachable sign heartbeat" },
	{ "backfill", "true false" },
	{ "compress", "true false" },
};

/* For each key that names a file, the member in which cgfence-sink gets its content. */
static const char *const pem_files[][2] = {
	{ "ca_file", "ca" },
	{ "cert_file", "certificate" },
	{ "key_file", "key" },
};

struct sink_parser {
	struct settings_parser base; /* first, so that the one leads to the other */
	const struct sink_type *type;
};

static struct sink_parser *reader_of(struct parser *parser)
{
	return (struct sink_parser *)parser;
}

static bool is_among(const char *word, const char *words)
{
	AUTO_FREE char *padded_word = xasprintf(" %s ", word ?: "");
	AUTO_FREE char *padded_words = xasprintf(" %s ", words);

	return word && *word && !strchr(word, ' ') && strstr(padded_words, padded_word);
}

static bool consists_of(const char *text, const char *bytes)
{
	return text && *text && !text[strspn(text, bytes)];
}

static int check_choice(struct parser *parser, const struct key *key, const struct node *value)
{
	for (size_t i = 0; i < COUNT_OF(choices); i++)
		if (text_equal(key->name, choices[i][0]) && !is_among(value->text, choices[i][1]))
			return refuse(parser, value, "for `%s`, choose from: %s", key->name,
				      choices[i][1]);
	return 0;
}

static int parse_choice(struct parser *parser, const struct key *key, const struct node *value)
{
	return check_choice(parser, key, value)
		       ?: store_member(parser, key->name, json_string(value->text));
}

static int parse_switch(struct parser *parser, const struct key *key, const struct node *value)
{
	return check_choice(parser, key, value)
		       ?: store_member(parser, key->name,
				       json_boolean(text_equal(value->text, "true")));
}

static int parse_event_type(struct parser *parser, const struct key *key, const struct node *value)
{
	return check_choice(parser, key, value)
		       ?: json_object_set_new(json_object_get(object_of(parser), key->name),
					      value->text, json_true());
}

static int parse_types(struct parser *parser, const struct key *key, const struct node *value)
{
	json_t *set = json_object();
	const int result = store_member(parser, key->name, set) ?: parse_list(parser, key, value);

	if (result == 0 && !json_object_size(set))
		return refuse(parser, value, "no event would be sent; leave `types` out for all");
	return result;
}

static int parse_name(struct parser *parser, const struct key *key, const struct node *value)
{
	if (!consists_of(value->text, ALPHANUMERIC "-_") || strlen(value->text) > LIMIT_NAME_BYTES)
		return refuse(parser, value, "write `name` with up to %d letters, digits, - and _",
			      LIMIT_NAME_BYTES);
	return store_member(parser, key->name, json_string(value->text));
}

static int parse_max_size(struct parser *parser, const struct key *key, const struct node *value)
{
	const double bytes = size_from_text(value->text ?: "");

	if (bytes < LEAST_EVENT_BYTES || bytes > LIMIT_MESSAGE_BYTES)
		return refuse(parser, value,
			      "write `max_size` as a size from 2K to 16M, such as 8K");
	return store_member(parser, key->name, json_integer((json_int_t)bytes));
}

static bool is_printable(const char *text)
{
	for (const char *byte = text; *byte; byte++)
		if (*byte < ' ' || *byte > '~')
			return false;
	return *text;
}

static bool split_plain_url(const char *text, struct url *ret)
{
	return text && is_printable(text) && !strchr(text, ' ') && url_split(text, ret);
}

static bool url_names_a_server(const struct url *url)
{
	const long port = url->port ? strtol(url->port, NULL, 10) : 1;

	return consists_of(url->host, ALPHANUMERIC "-_.:") && port > 0 && port <= UINT16_MAX &&
	       (!url->port || consists_of(url->port, "0123456789"));
}

static bool url_suits(const struct url *url, const struct sink_type *type)
{
	if (!is_among(url->scheme, type->schemes))
		return false;
	if (text_equal(url->scheme, "unix"))
		return !*url->host && !url->port && *url->path == '/' &&
		       strlen(url->path) < sizeof((struct sockaddr_un){ 0 }.sun_path);
	return url_names_a_server(url) &&
	       (text_after(url->scheme, "http") || (!url->has_login && strlen(url->path) <= 1));
}

static int parse_url(struct parser *parser, const struct key *key, const struct node *value)
{
	const struct sink_type *type = reader_of(parser)->type;
	AUTO_URL struct url url = { 0 };

	if (!split_plain_url(value->text, &url) || !url_suits(&url, type))
		return refuse(parser, value, "write the `url` of this %s sink like %s", type->name,
			      type->example);
	return json_object_update_new(object_of(parser),
				      json_pack("{s:s,s:s,s:s,s:s*,s:s}", key->name, value->text,
						"scheme", url.scheme, "host", url.host, "port",
						url.port, "path", url.path));
}

static int parse_proxy(struct parser *parser, const struct key *key, const struct node *value)
{
	AUTO_URL struct url url = { 0 };

	if (!split_plain_url(value->text, &url) || !text_equal(url.scheme, "http") || !url.port ||
	    !url_names_a_server(&url))
		return refuse(parser, value, "write `proxy` as http://[USER:PASSWORD@]HOST:PORT");
	return store_member(parser, key->name, json_string(value->text));
}

/* Only root may be able to read it, so cgfenced checks it, and names this place if it is bad. */
static int add_file(struct parser *parser, const char *name, bool is_header,
		    const struct node *path)
{
	AUTO_FREE char *place =
		xasprintf("%s:%zu:%zu", parser->document->path, path->line, path->column);

	return json_array_append_new(list_member(parser, "files"),
				     json_pack("{s:s,s:b,s:s,s:o}", "name", name, "is_header",
					       is_header, "path", path->text, "place",
					       json_from_bytes(place)));
}

static int parse_pem_file(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = expect_word(parser, key, value);
	size_t i = 0;

	if (result < 0)
		return result;
	while (i + 1 < COUNT_OF(pem_files) && !text_equal(key->name, pem_files[i][0]))
		i++;
	store_member(parser, key->name, json_string(value->text));
	return add_file(parser, pem_files[i][1], false, value);
}

static int check_header(struct parser *parser, const struct key *key, const struct node *name,
			const struct node *value)
{
	static const char *const own[] = { "Content-Length", "Content-Encoding",
					   "Transfer-Encoding" };
	const int result = expect_word(parser, key, value);

	if (!consists_of(name->text, ALPHANUMERIC "-_."))
		return refuse(parser, name, "write a header's name with letters, digits and -");
	for (size_t i = 0; i < COUNT_OF(own); i++)
		if (strcasecmp(name->text, own[i]) == 0)
			return refuse(parser, name, "cgfence sets %s itself; remove it", own[i]);
	if (result < 0)
		return result;
	if (text_equal(key->name, "header_files"))
		return add_file(parser, name->text, true, value);
	if (!is_printable(value->text))
		return refuse(parser, value, "write a header's value in printable ASCII");
	return 0;
}

static int parse_headers(struct parser *parser, const struct key *key, const struct node *value)
{
	json_auto_t *headers = json_object();

	if (value->type != NODE_MAP)
		return refuse(parser, value, "write `%s` as a mapping from each header's name",
			      key->name);
	for (size_t i = 0; i < value->children.count; i += 2) {
		struct node *const *pair = &value->children.items[i];
		const int result = check_header(parser, key, pair[0], pair[1]);

		if (result < 0)
			return result;
		json_object_set_new(headers, pair[0]->text, json_string(pair[1]->text));
	}
	return store_member(parser, key->name, TAKE(headers));
}

static const struct key keys[] = {
	{ .name = "type", .parse = parse_choice },
	{ .name = "name", .parse = parse_name },
	{ .name = "url", .parse = parse_url },
	{ .name = "format", .parse = parse_choice },
	{ .name = "types", .parse = parse_types, .item = parse_event_type },
	{ .name = "max_size", .parse = parse_max_size },
	{ .name = "backfill", .parse = parse_switch },
	{ .name = "facility", .parse = parse_choice },
	{ .name = "ca_file", .parse = parse_pem_file },
	{ .name = "cert_file", .parse = parse_pem_file },
	{ .name = "key_file", .parse = parse_pem_file },
	{ .name = "headers", .parse = parse_headers },
	{ .name = "header_files", .parse = parse_headers },
	{ .name = "body", .parse = parse_choice },
	{ .name = "compress", .parse = parse_switch },
	{ .name = "proxy", .parse = parse_proxy },
	{ 0 },
};

static int check_keys_agree(struct sink_parser *reader, const struct node *value)
{
	struct parser *parser = &reader->base.parser;
	const char *scheme = json_get_text(reader->base.object, "scheme");

	for (size_t i = 0; i < value->children.count; i += 2) {
		const struct node *name = value->children.items[i];

		if (!is_among(name->text, COMMON_KEYS) && !is_among(name->text, reader->type->keys))
			return refuse(parser, name,
				      "`%s` means nothing to a sink of type %s; remove it",
				      name->text, reader->type->name);
		if (scheme && is_among(name->text, TLS_KEYS) && !is_among(scheme, "tls https"))
			return refuse(parser, name, "`%s` needs a tls:// or https:// `url`",
				      name->text);
	}
	if (!scheme && !text_equal(reader->type->name, "journald"))
		return refuse(parser, value, "this sink needs a `url`, like %s",
			      reader->type->example);
	if (!node_member(value, "cert_file") != !node_member(value, "key_file"))
		return refuse(parser, value, "give both `cert_file` and `key_file`, or neither");
	return 0;
}

int parse_sink_settings(struct parser *parser, const struct key *key, const struct node *value)
{
	const struct node *type = node_member(value, "type");
	json_t *sinks = list_member(parser, key->name);
	struct sink_parser reader = { .base.parser = *parser };

	if (json_array_size(sinks) == LIMIT_SINKS)
		return refuse(parser, value, "more than %d sinks; let a collector pass events on",
			      LIMIT_SINKS);
	for (size_t i = 0; type && i < COUNT_OF(types); i++)
		if (text_equal(type->text, types[i].name))
			reader.type = &types[i];
	if (!reader.type)
		return refuse(parser, type ?: value,
			      "a sink is a mapping with `type:` journald, syslog, otlp, webhook, "
			      "splunk or elasticsearch");
	json_auto_t *sink = json_pack("{s:s,s:{}}", "name", reader.type->name, "headers");
	reader.base.object = sink;
	int result =
		parse_mapping(&reader.base.parser, &(struct key){ "a sink", .keys = keys }, value);
	if (result == 0)
		result = check_keys_agree(&reader, value);
	if (result < 0)
		return result;
	const char *name = json_get_text(sink, "name");
	for (size_t i = 0; i < json_array_size(sinks); i++)
		if (text_equal(name, json_get_text(json_array_get(sinks, i), "name")))
			return refuse(parser, value,
				      "another sink is called `%s`; give this one its own `name`",
				      name);
	return json_array_append(sinks, sink);
}
