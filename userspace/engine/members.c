#include "engine/members.h"

#include <ctype.h>
#include <string.h>

const char *names_find(const char *list, const char *name)
{
	const size_t wanted = strlen(name);

	for (const char *at = list ?: ""; *at; at += strspn(at, " ")) {
		const size_t length = strcspn(at, " ");

		if (length == wanted && strncasecmp(at, name, length) == 0)
			return at;
		at += length;
	}
	return NULL;
}

bool json_says_nothing(json_t *value)
{
	const char *key;
	json_t *member;

	json_object_foreach(value, key, member)
		if (!json_says_nothing(member))
			return false;
	return !json_is_true(value) && !json_array_size(value) && !json_string_length(value) &&
	       json_number_value(value) == 0;
}

int members_take(json_t *given, const struct members *members, json_t **ret, struct error *error)
{
	json_auto_t *taken = json_object();
	const char *key;
	json_t *value;

	if (given && !json_is_null(given) && !json_is_object(given))
		return fail(error, MALFORMED, "cgfence: %s must be a JSON object", members->what);
	json_object_foreach(given, key, value) {
		const char *known = names_find(members->kept, key);
		AUTO_FREE char *name = known ? xstrndup(known, strlen(key)) : NULL;

		if (name && !json_is_null(value))
			json_object_set_new(taken, name, json_deep_copy(value));
		else if (!names_find(members->dropped, key) && !json_says_nothing(value))
			return fail(error, REFUSED, "%s with %.64s, which cgfence cannot hold",
				    members->what, key);
	}
	*ret = TAKE(taken);
	return 0;
}

int members_replace(json_t *parent, const char *key, const struct members *members,
		    struct error *error)
{
	json_t *taken = NULL;
	const int result = members_take(json_object_get(parent, key), members, &taken, error);

	if (result == 0)
		json_object_set_new(parent, key, taken);
	return result;
}

bool text_is_made_of(const char *text, const char *marks)
{
	for (const char *at = text ?: ""; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(marks, *at))
			return false;
	return text && *text;
}
