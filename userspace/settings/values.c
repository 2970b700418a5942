#include <sys/stat.h>

#include "cgfence/limits.h"
#include "settings/sections.h"

json_t *object_of(struct parser *parser)
{
	return ((struct settings_parser *)parser)->object;
}

int store_member(struct parser *parser, const char *name, json_t *value)
{
	json_object_set_new(object_of(parser), name, value);
	return 0;
}

json_t *list_member(struct parser *parser, const char *name)
{
	if (!json_object_get(object_of(parser), name))
		store_member(parser, name, json_array());
	return json_object_get(object_of(parser), name);
}

int parse_public_file(struct parser *parser, const struct key *key, const struct node *value)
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
	return store_member(parser, key->name, json_from_bytes(value->text));
}

int parse_seconds(struct parser *parser, const struct key *key, const struct node *value)
{
	char *end = NULL;
	const long seconds = value->type == NODE_TEXT ? strtol(value->text, &end, 10) : 0;

	if (seconds < 1 || seconds > LIMIT_SETTING_SECONDS || *end)
		return refuse(parser, value, "write `%s` as a number of seconds, from 1 to %d",
			      key->name, LIMIT_SETTING_SECONDS);
	return store_member(parser, key->name, json_integer(seconds));
}
