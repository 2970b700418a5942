/* One entry of `caches`. */
#include <string.h>

#include "base/text.h"
#include "policy/parse/expand.h"
#include "policy/parse/sections.h"

static int check_plain_path(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = expect_word(parser, key, value) ?: check_path(parser, value, false);

	if (result == 0 && (strpbrk(value->text, "*?") || text_is_relative(value->text) ||
			    text_path_set(value->text) != SET_NONE))
		return refuse(parser, value,
			      "`%s` takes one full path without wildcards, such as ~/.cache/tool",
			      key->name);
	return result;
}

static int parse_destination_folder(struct parser *parser, const struct key *key,
				    const struct node *value)
{
	const int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	AUTO_FREE char *tidy = path_tidy(value->text);
	if (!text_equal(tidy + 1, value->text) || strpbrk(value->text, "*?$~"))
		return refuse(
			parser, value,
			"`to` takes plain names within ${state}/cache, such as tool/downloads");
	parser->entry->value = xstrdup(value->text);
	return 0;
}

static int parse_copied(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = expect_word(parser, key, value);

	if (result == 0 && strchr(value->text, '/'))
		return refuse(parser, value, "`copy` takes single names, such as \"*.json\"");
	if (result == 0)
		strlist_add(&parser->entry->all_but, value->text);
	return result;
}

static int parse_unless_in(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = check_plain_path(parser, key, value);

	if (result == 0)
		strlist_add(&parser->entry->when, value->text);
	return result;
}

static const struct key cache_keys[] = {
	{ .name = "from", .parse = check_plain_path },
	{ .name = "to", .parse = parse_destination_folder },
	{ .name = "copy", .parse = parse_list, .item = parse_copied },
	{ .name = "unless_in", .parse = parse_unless_in },
	{ 0 },
};

int parse_cache(struct parser *parser, const struct key *key, const struct node *value)
{
	const struct node *from = value->type == NODE_MAP ? node_member(value, "from") : NULL;

	if (!from || !node_member(value, "to"))
		return refuse(parser, value, "write a cache as {from: ~/.cache/tool, to: tool}");
	return add_entry(parser, key, from)
		       ?: parse_mapping(parser,
					&(struct key){ .name = "a cache", .keys = cache_keys },
					value);
}
