/* One entry of `sinks`. No error repeats a URL or a header's value, which may hold a secret. */
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "cgfenced/settings/monitor.h"
#include "policy/parse/sections.h"
#include "rules/destination.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define PEM_BYTES_MAX (1 << 20)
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
};

static const char *const choices[][2] = {
	{ "type", "journald syslog otlp webhook" },
	{ "format", "native ocsf" },
	{ "body", "array lines" },
	{ "facility",
	  "auth authpriv daemon local0 local1 local2 local3 local4 local5 local6 local7" },
	{ "types", "denial lost start stop grant revoke request reload health" },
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
	struct parser parser; /* first, so that the one leads to the other */
	const struct sink_type *type;
	json_t *sink;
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

static int store(struct parser *parser, const char *name, json_t *value)
{
	json_object_set_new(reader_of(parser)->sink, name, value);
	return 0;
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
		       ?: store(parser, key->name, json_string(value->text));
}

static int parse_switch(struct parser *parser, const struct key *key, const struct node *value)
{
	return check_choice(parser, key, value)
		       ?: store(parser, key->name, json_boolean(text_equal(value->text, "true")));
}

static int parse_event_type(struct parser *parser, const struct key *key, const struct node *value)
{
	return check_choice(parser, key, value)
		       ?: json_object_set_new(json_object_get(reader_of(parser)->sink, key->name),
					      value->text, json_true());
}

static int parse_types(struct parser *parser, const struct key *key, const struct node *value)
{
	json_t *set = json_object();
	const int result = store(parser, key->name, set) ?: parse_list(parser, key, value);

	if (result == 0 && !json_object_size(set))
		return refuse(parser, value, "no event would be sent; leave `types` out for all");
	return result;
}

static int parse_name(struct parser *parser, const struct key *key, const struct node *value)
{
	if (!consists_of(value->text, ALPHANUMERIC "-_") || strlen(value->text) > LIMIT_NAME_BYTES)
		return refuse(parser, value, "write `name` with up to %d letters, digits, - and _",
			      LIMIT_NAME_BYTES);
	return store(parser, key->name, json_string(value->text));
}

static int parse_max_size(struct parser *parser, const struct key *key, const struct node *value)
{
	const double bytes = size_from_text(value->text ?: "");

	if (bytes < LEAST_EVENT_BYTES || bytes > LIMIT_MESSAGE_BYTES)
		return refuse(parser, value,
			      "write `max_size` as a size from 2K to 16M, such as 8K");
	return store(parser, key->name, json_integer((json_int_t)bytes));
}

struct url {
	char *scheme, *host, *port;
	const char *path;
	bool has_login;
};

static void url_done(struct url *url)
{
	free(url->scheme);
	free(url->host);
	free(url->port);
}

static bool url_split(const char *text, struct url *ret)
{
	const char *place = text ? strstr(text, "://") : NULL;

	if (!place)
		return false;
	for (const char *byte = text; *byte; byte++)
		if (*byte <= ' ' || *byte > '~')
			return false;
	ret->scheme = xstrndup(text, (size_t)(place - text));
	place += strlen("://");
	ret->path = place + strcspn(place, "/?#");
	const char *at = memrchr(place, '@', (size_t)(ret->path - place));
	place = at ? at + 1 : place;
	ret->has_login = at;
	const bool bracketed = *place == '[';
	const char *end = place + strcspn(place, bracketed ? "]/?#" : ":/?#");
	if (bracketed && *end != ']')
		return false;
	ret->host = xstrndup(place + bracketed, (size_t)(end - place - bracketed));
	end += bracketed;
	if (*end == ':')
		ret->port = xstrndup(end + 1, (size_t)(ret->path - end - 1));
	return ret->port || end == ret->path;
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
	AUTO(url_done) struct url url = { 0 };

	if (!url_split(value->text, &url) || !url_suits(&url, type))
		return refuse(parser, value, "write the `url` of this %s sink like %s", type->name,
			      type->example);
	return json_object_update_new(reader_of(parser)->sink,
				      json_pack("{s:s,s:s,s:s,s:s*,s:s}", key->name, value->text,
						"scheme", url.scheme, "host", url.host, "port",
						url.port, "path", url.path));
}

static int parse_proxy(struct parser *parser, const struct key *key, const struct node *value)
{
	AUTO(url_done) struct url url = { 0 };

	if (!url_split(value->text, &url) || !text_equal(url.scheme, "http") || !url.port ||
	    !url_names_a_server(&url))
		return refuse(parser, value, "write `proxy` as http://[USER:PASSWORD@]HOST:PORT");
	return store(parser, key->name, json_string(value->text));
}

static int read_named_file(const char *path, size_t limit, struct buffer *into, struct error *error)
{
	struct stat status;

	if (*path != '/' || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
		return fail(error, -EINVAL, "this has to be the absolute path of a regular file");
	const int result = file_read(AT_FDCWD, path, limit, into);
	return result < 0 ? fail(error, result, "cannot read %.200s: %s", path, strerror(-result))
			  : 0;
}

static int read_pem(const char *path, struct buffer *into, struct error *error)
{
	const int result = read_named_file(path, PEM_BYTES_MAX, into, error);

	if (result == 0 && !strstr(buffer_text(into), "-----BEGIN "))
		return fail(error, -EINVAL, "%.200s is not a PEM file; convert it with openssl",
			    path);
	return result;
}

static bool is_header_value(const char *text)
{
	for (const char *byte = text; *byte; byte++)
		if (*byte < ' ' || *byte > '~')
			return false;
	return *text;
}

static int read_header_value(const char *path, struct buffer *into, struct error *error)
{
	const int result = read_named_file(path, LIMIT_SECRET_BYTES, into, error);

	while (into->length && strchr(" \r\n", into->data[into->length - 1]))
		into->data[--into->length] = '\0';
	if (result == 0 && !is_header_value(buffer_text(into)))
		return fail(error, -EINVAL, "%.200s must hold one line of printable ASCII", path);
	return result;
}

static int parse_pem_file(struct parser *parser, const struct key *key, const struct node *value)
{
	AUTO_BUFFER struct buffer text = { 0 };

	return expect_word(parser, key, value)
		       ?: blame_node(parser, value, read_pem(value->text, &text, parser->error))
			       ?: store(parser, key->name, json_string(value->text));
}

static int check_header(struct parser *parser, const struct key *key, const struct node *name,
			const struct node *value)
{
	static const char *const own[] = { "Content-Length", "Content-Encoding",
					   "Transfer-Encoding" };
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = expect_word(parser, key, value);

	if (!consists_of(name->text, ALPHANUMERIC "-_."))
		return refuse(parser, name, "write a header's name with letters, digits and -");
	for (size_t i = 0; i < COUNT_OF(own); i++)
		if (strcasecmp(name->text, own[i]) == 0)
			return refuse(parser, name, "cgfence sets %s itself; remove it", own[i]);
	if (result < 0)
		return result;
	if (text_equal(key->name, "header_files"))
		return blame_node(parser, value,
				  read_header_value(value->text, &text, parser->error));
	return is_header_value(value->text)
		       ? 0
		       : refuse(parser, value, "write a header's value in printable ASCII");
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
	return store(parser, key->name, TAKE(headers));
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
	struct parser *parser = &reader->parser;
	const char *scheme = json_get_text(reader->sink, "scheme");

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

int sink_settings_parse(struct parser *parser, const struct node *value, json_t *sinks)
{
	const struct node *type = node_member(value, "type");
	struct sink_parser reader = { .parser = *parser };

	for (size_t i = 0; type && i < COUNT_OF(types); i++)
		if (text_equal(type->text, types[i].name))
			reader.type = &types[i];
	if (!reader.type)
		return refuse(parser, type ?: value,
			      "a sink is a mapping with `type:` journald, syslog, otlp or webhook");
	json_auto_t *sink = reader.sink = json_pack("{s:s}", "name", reader.type->name);
	const int result =
		parse_mapping(&reader.parser, &(struct key){ "a sink", .keys = keys }, value)
			?: check_keys_agree(&reader, value);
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

int sink_settings_load(const json_t *sink, json_t **ret, struct error *error)
{
	json_auto_t *loaded = json_deep_copy(sink);
	const json_t *file;
	const char *name;

	for (size_t i = 0; i < COUNT_OF(pem_files); i++) {
		AUTO_BUFFER struct buffer text = { 0 };
		const char *path = json_get_text(sink, pem_files[i][0]);

		if (path && read_pem(path, &text, error) < 0)
			return -EINVAL;
		if (path)
			json_object_set_new(loaded, pem_files[i][1], json_from_bytes(text.data));
	}
	if (!json_object_get(loaded, "headers"))
		json_object_set_new(loaded, "headers", json_object());
	json_object_foreach(json_object_get(sink, "header_files"), name, file) {
		AUTO_BUFFER struct buffer text = { 0 };

		if (read_header_value(json_string_value(file), &text, error) < 0)
			return -EINVAL;
		json_object_set_new(json_object_get(loaded, "headers"), name,
				    json_string(text.data));
	}
	*ret = TAKE(loaded);
	return 0;
}
