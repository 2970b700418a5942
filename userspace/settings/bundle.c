/* The key `bundle`. */
#include <string.h>

#include "base/text.h"
#include "base/url.h"
#include "ceiling/public_key.h"
#include "settings/sections.h"

#define DEFAULT_INTERVAL 300

static bool can_be_fetched(const char *text)
{
	AUTO_URL struct url url = { 0 };

	if (strchr(text, ' ') || !url_split(text, &url))
		return false;
	if (text_equal(url.scheme, "file"))
		return !url.has_login && !*url.place && *url.path == '/';
	return text_equal(url.scheme, "https");
}

/* The text is never repeated in an error, since it may hold a password. */
static int parse_url(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	if (!can_be_fetched(value->text))
		return refuse(
			parser, value,
			"write `url` as https://HOST/PATH or file:///PATH, with %%20 for a space");
	return store_member(parser, key->name, json_from_bytes(value->text));
}

static int parse_key(struct parser *parser, const struct key *key, const struct node *value)
{
	return public_key_parse(parser, key, value, list_member(parser, key->name));
}

static const struct key keys[] = {
	{ .name = "url", .parse = parse_url },
	{ .name = "keys", .parse = parse_list, .item = parse_key },
	{ .name = "interval", .parse = parse_seconds },
	{ .name = "ca_file", .parse = parse_public_file },
	{ 0 },
};

int parse_bundle_settings(struct parser *parser, const struct key *key, const struct node *value)
{
	struct settings_parser reader = { *parser,
					  json_pack("{s:i}", "interval", DEFAULT_INTERVAL) };

	store_member(parser, key->name, reader.object);
	const int result =
		parse_mapping(&reader.parser, &(struct key){ key->name, .keys = keys }, value);
	if (result == 0 &&
	    (!json_object_get(reader.object, "url") || !json_object_get(reader.object, "keys")))
		return refuse(parser, value, "`bundle` needs a `url` and one or more `keys`");
	return result;
}
