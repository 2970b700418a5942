#include "base/json.h"

#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

json_t *json_from_bytes(const char *bytes)
{
	if (!bytes)
		return json_null();
	AUTO_FREE char *escaped = text_escape(bytes, strlen(bytes));
	return json_string_nocheck(escaped);
}

json_t *json_from_strlist(const struct strlist *list)
{
	json_t *array = json_array();

	FOR_EACH(item, list)
		json_array_append_new(array, json_from_bytes(*item));
	return array;
}

char *json_to_bytes(const json_t *value)
{
	return json_is_string(value) ? text_unescape(json_string_value(value)) : NULL;
}

int json_to_strlist(const json_t *value, struct strlist *list)
{
	if (value && !json_is_array(value))
		return -EINVAL;
	for (size_t i = 0; i < json_array_size(value); i++) {
		char *item = json_to_bytes(json_array_get(value, i));

		if (!item)
			return -EINVAL;
		strlist_adopt(list, item);
	}
	return 0;
}

const char *json_get_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

json_int_t json_get_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* Jansson leaves DEL alone, and it can only stand inside a string. */
char *json_to_line(const json_t *value)
{
	AUTO_FREE char *text = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII) ?: xstrdup("");
	struct buffer line = { 0 };

	for (char *rest = text; rest;) {
		buffer_add_text(&line, strsep(&rest, "\x7f"));
		buffer_add_text(&line, rest ? "\\u007F" : "\n");
	}
	return buffer_take(&line);
}
