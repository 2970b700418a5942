#include "cgfence/author/import_take.h"

void take_items(json_t *object, const char *key, bool (*take)(void *context, json_t *item),
		void *context)
{
	json_t *value = json_object_get(object, key);
	json_auto_t *refused = json_array();

	if (!value)
		return;
	const bool is_list = json_is_array(value);
	for (size_t i = 0; i < (is_list ? json_array_size(value) : 1); i++) {
		json_t *item = is_list ? json_array_get(value, i) : value;

		if (!take(context, item))
			json_array_append(refused, item);
	}
	if (!json_array_size(refused))
		json_object_del(object, key);
	else if (is_list)
		json_object_set(object, key, refused);
}

static bool collect_text(void *list, json_t *item)
{
	if (json_is_string(item))
		strlist_add(list, json_string_value(item));
	return json_is_string(item);
}

void take_texts(json_t *object, const char *key, struct strlist *ret)
{
	take_items(object, key, collect_text, ret);
}

char *take_text(json_t *object, const char *key)
{
	char *text = json_get_text(object, key) ? xstrdup(json_get_text(object, key)) : NULL;

	if (text)
		json_object_del(object, key);
	return text;
}

bool take_switch(json_t *object, const char *key, bool otherwise)
{
	const json_t *value = json_object_get(object, key);
	const bool on = json_is_boolean(value) ? json_is_true(value) : otherwise;

	if (json_is_boolean(value))
		json_object_del(object, key);
	return on;
}
