#include "cgfenced/settings/settings_policy.h"

#include <string.h>

#include "base/text.h"
#include "ceiling/require.h"
#include "ceiling/signature.h"
#include "cgfence/limits.h"
#include "cgfenced/settings/settings.h"

#define DEFAULT_INTERVAL 300
#define LONGEST_INTERVAL 86400

int parse_required_program(struct parser *parser, const struct key *key, const struct node *value)
{
	return require_parse_entry(parser, key, value, &settings_of(parser)->require);
}

/* The text is never repeated in an error, since it may hold a password. */
static int parse_url(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	if ((!text_after(value->text, "https://") && !text_after(value->text, "file:///")) ||
	    strchr(value->text, ' '))
		return refuse(
			parser, value,
			"write `url` as https://HOST/PATH or file:///PATH, with %%20 for a space");
	settings_of(parser)->bundle.url = xstrdup(value->text);
	return 0;
}

static int parse_key(struct parser *parser, const struct key *key, const struct node *value)
{
	struct strlist *keys = &settings_of(parser)->bundle.keys;
	const int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	if (!public_key_is_valid(value->text))
		return refuse(parser, value,
			      "this is not a public key; write the second line of minisign.pub, "
			      "which starts with RW");
	if (keys->count == LIMIT_BUNDLE_KEYS)
		return refuse(parser, value, "more than %d keys; remove retired ones",
			      LIMIT_BUNDLE_KEYS);
	strlist_add(keys, value->text);
	return 0;
}

static int parse_interval(struct parser *parser, const struct key *key, const struct node *value)
{
	return parse_seconds(parser, key, value, LONGEST_INTERVAL,
			     &settings_of(parser)->bundle.interval);
}

static int parse_authorities(struct parser *parser, const struct key *key, const struct node *value)
{
	return parse_public_file(parser, key, value, &settings_of(parser)->bundle.ca_file);
}

static const struct key keys[] = {
	{ .name = "url", .parse = parse_url },
	{ .name = "keys", .parse = parse_list, .item = parse_key },
	{ .name = "interval", .parse = parse_interval },
	{ .name = "ca_file", .parse = parse_authorities },
	{ 0 },
};

int parse_bundle_settings(struct parser *parser, const struct key *key, const struct node *value)
{
	struct bundle_settings *settings = &settings_of(parser)->bundle;

	settings->interval = DEFAULT_INTERVAL;
	const int result = parse_mapping(parser, &(struct key){ key->name, .keys = keys }, value);
	if (result == 0 && (!settings->url || !settings->keys.count))
		return refuse(parser, value, "`bundle` needs a `url` and one or more `keys`");
	return result;
}

void bundle_settings_done(struct bundle_settings *settings)
{
	free(settings->url);
	strlist_done(&settings->keys);
	free(settings->ca_file);
}
