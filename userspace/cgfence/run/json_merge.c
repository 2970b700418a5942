#include "cgfence/run/json_merge.h"

#include "base/text.h"

static bool is_pinned(const struct json_merge *merge, const char *key)
{
	for (const char *const *each = merge->pinned; each && *each; each++)
		if (text_equal(*each, key))
			return true;
	return false;
}

static bool is_empty(const json_t *value)
{
	return !value || json_is_false(value) || json_is_null(value) ||
	       (json_is_object(value) && !json_object_size(value)) ||
	       (json_is_array(value) && !json_array_size(value));
}

/* A default that has only now been written down is no change. */
static bool has_changed(const json_t *before, const json_t *now)
{
	return before ? !json_equal(before, now) : !is_empty(now);
}

static void set_or_remove(json_t *object, const char *key, const json_t *value)
{
	if (value)
		json_object_set_new(object, key, json_deep_copy(value));
	else
		json_object_del(object, key);
}

static void merge_member(struct json_merge *merge, const char *key, json_t *before, json_t *now,
			 json_t *parent)
{
	json_t *copy = json_object_get(parent, key);

	if (is_pinned(merge, key)) {
		if (!is_empty(copy) && !json_equal(copy, before) && !json_equal(copy, now) &&
		    !strlist_has(&merge->undone, key))
			strlist_add(&merge->undone, key);
		if (!is_empty(copy) || !is_empty(now))
			set_or_remove(parent, key, now);
	} else if (json_is_object(copy) && json_is_object(now)) {
		json_merge(merge, before, now, copy);
	} else if (!copy || json_is_object(now) || has_changed(before, now)) {
		set_or_remove(parent, key, now);
	} else if (json_is_object(copy)) {
		json_merge(merge, NULL, NULL, copy);
	}
}

void json_merge(struct json_merge *merge, json_t *before, json_t *now, json_t *copy)
{
	json_auto_t *keys = json_object();
	const char *key;
	json_t *unused;

	json_object_update(keys, copy);
	json_object_update(keys, now);
	json_object_foreach(keys, key, unused)
		merge_member(merge, key, json_object_get(before, key), json_object_get(now, key),
			     copy);
}
