#include "policy/parse/schema.h"

#include <string.h>
#include <strings.h>

#include "base/spelling.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/syntax.h"

bool node_is_missing(const struct node *node)
{
	return node->unquoted && (!node->text[0] || strcasecmp(node->text, "null") == 0);
}

const struct node *node_member(const struct node *map, const char *key)
{
	for (size_t i = 0; map->type == NODE_MAP && i < map->children.count; i += 2)
		if (text_equal(map->children.items[i]->text, key))
			return map->children.items[i + 1];
	return NULL;
}

int blame_node(struct parser *parser, const struct node *node, int result)
{
	return result < 0 ? refuse(parser, node, "%s", parser->error->text) : 0;
}

static bool has_false_space(const struct node *node)
{
	return node->unquoted && strstr(node->text, "\xc2\xa0");
}

static const struct key *find_key(const struct key *keys, const char *name)
{
	for (; keys && keys->name; keys++)
		if (text_equal(keys->name, name))
			return keys;
	return NULL;
}

static char *key_names(const struct key *keys)
{
	AUTO_STRLIST struct strlist names = { 0 };

	for (; keys->name; keys++)
		strlist_add(&names, keys->name);
	return strlist_join(&names, ", ");
}

static int refuse_key(struct parser *parser, const struct key *keys, const struct node *name)
{
	struct spelling spelling = { .word = name->text };
	AUTO_FREE char *known = key_names(keys);

	if (has_false_space(name))
		return refuse(parser, name, FALSE_SPACE_ADVICE);
	for (const struct key *key = keys; key->name; key++)
		spelling_offer(&spelling, key->name);
	if (spelling.best)
		return refuse(parser, name, "unknown key `%s`; did you mean `%s`?", name->text,
			      spelling.best);
	if (find_key(parser->top, name->text))
		return refuse(parser, name, "`%s` belongs at the top level; remove its indentation",
			      name->text);
	for (const struct key *section = parser->top; section->name; section++)
		if (find_key(section->keys, name->text))
			return refuse(parser, name,
				      "`%s` does not belong here; indent it directly under `%s:`",
				      name->text, section->name);
	return refuse(parser, name, "unknown key `%.200s`; the keys here are %s", name->text,
		      known);
}

int parse_mapping(struct parser *parser, const struct key *key, const struct node *value)
{
	if (node_is_missing(value) || (value->type == NODE_LIST && !value->children.count))
		return 0;
	if (has_false_space(value))
		return refuse(parser, value, FALSE_SPACE_ADVICE);
	if (value->type != NODE_MAP) {
		AUTO_FREE char *known = key_names(key->keys);

		return refuse(parser, value, "%s takes keys; write `KEY: VALUE` with any of %s",
			      key->name, known);
	}
	for (size_t i = 0; i < value->children.count; i += 2) {
		const struct node *name = value->children.items[i];
		const struct key *member = find_key(key->keys, name->text);

		if (!member)
			return refuse_key(parser, key->keys, name);

		const int result = member->parse(parser, member, value->children.items[i + 1]);
		if (result < 0)
			return result;
	}
	return 0;
}

int parse_list(struct parser *parser, const struct key *key, const struct node *value)
{
	if (node_is_missing(value))
		return 0;
	if (value->unquoted && strstr(value->text, ", "))
		return refuse(
			parser, value,
			"this is one value with a comma in it; write a list as [a, b], or put "
			"the value in quotes");
	if (value->type != NODE_LIST)
		return key->item(parser, key, value);
	FOR_EACH(item, &value->children) {
		const int result = key->item(parser, key, *item);

		if (result < 0)
			return result;
	}
	return 0;
}

int expect_word(struct parser *parser, const struct key *key, const struct node *value)
{
	if (value->type != NODE_TEXT)
		return refuse(parser, value,
			      "`%s` takes text here; put a value with brackets, braces or \": \" "
			      "in quotes",
			      key->name);
	if (value->unquoted && text_equal(value->text, "~"))
		return refuse(parser, value,
			      "YAML reads a bare ~ as nothing; put it in quotes for the home "
			      "folder: \"~\"");
	if (node_is_missing(value) || !value->text[0])
		return refuse(parser, value,
			      "`%s` has an empty value; fill it in or remove it, and put a value "
			      "that starts with # or & in quotes",
			      key->name);
	if (has_false_space(value))
		return refuse(parser, value, FALSE_SPACE_ADVICE ", or put the value in quotes");
	if (value->spans_lines)
		return refuse(parser, value,
			      "this value runs over several lines; start each item with \"- \"");
	if (value->unquoted && text_starts_with_curly_quote(value->text))
		return refuse(parser, value, "these are curly quotes; type straight ones: \"");
	if (strlen(value->text) >= LIMIT_PATH_BYTES)
		return refuse(parser, value, "this value is longer than %d bytes; shorten it",
			      LIMIT_PATH_BYTES - 1);
	return 0;
}
