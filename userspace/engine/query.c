#include "engine/query.h"

#include <event2/http.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "engine/members.h"

#define MOST_PARAMETERS 256

static bool says_nothing(const char *value)
{
	return !*value || names_find("0 false null {} []", value);
}

static int add_pair(char *pair, const char *allowed, struct query *query, struct error *error)
{
	const char *name = strsep(&pair, "=");
	size_t length = 0;
	AUTO_FREE char *value = evhttp_uridecode(pair ?: "", true, &length);

	if (!value || strlen(value) != length || query->count == MOST_PARAMETERS)
		return fail(error, MALFORMED, "cgfence: the query holds a NUL, or is too long");
	const char *known = names_find(allowed, name);
	if (known && !strncmp(known, name, strlen(name)) && !text_equal(name, DROP_OTHERS))
		query_add(query, name, value);
	else if (!says_nothing(value) && !names_find(allowed, DROP_OTHERS))
		return fail(error, REFUSED,
			    "a request with the parameter %.64s, which cgfence cannot hold", name);
	return 0;
}

int query_parse(const char *text, const char *allowed, struct query *ret, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(text);
	int result = 0;

	for (char *rest = copy; result == 0 && rest;)
		result = add_pair(strsep(&rest, "&"), allowed, ret, error);
	return result;
}

const char *query_get(const struct query *query, const char *name)
{
	FOR_EACH(parameter, query)
		if (text_equal(parameter->name, name))
			return parameter->value;
	return NULL;
}

bool query_is_true(const struct query *query, const char *name)
{
	return !says_nothing(query_get(query, name) ?: "");
}

void query_add(struct query *query, const char *name, const char *value)
{
	ARRAY_PUSH(query, (struct parameter){ xstrdup(name), xstrdup(value) });
}

void query_set(struct query *query, const char *name, const char *value)
{
	AUTO_QUERY struct query old = *query;

	*query = (struct query){ 0 };
	FOR_EACH(parameter, &old)
		if (!text_equal(parameter->name, name))
			query_add(query, parameter->name, parameter->value);
	if (value)
		query_add(query, name, value);
}

/* Clients write each filter as a list or as an object, and engines take no mix. */
static json_t *as_list(json_t *values)
{
	json_t *list = json_is_array(values) ? json_deep_copy(values) : json_array();
	const char *value;
	json_t *unused;

	json_object_foreach(values, value, unused)
		json_array_append_new(list, json_string(value));
	return list;
}

int query_require_label(struct query *query, const char *label, const char *value,
			struct error *error)
{
	json_auto_t *given = query_is_true(query, "filters")
				     ? json_loads(query_get(query, "filters"), 0, NULL)
				     : json_object();
	json_auto_t *filters = json_pack("{s[]}", "label");
	const char *name;
	json_t *values;

	if (!json_is_object(given))
		return fail(error, MALFORMED, "cgfence: `filters` is not a JSON object");
	json_object_foreach(given, name, values)
		json_object_set_new(filters, name, as_list(values));
	json_array_append_new(json_object_get(filters, "label"),
			      json_sprintf("%s=%s", label, value));
	AUTO_FREE char *text = json_dumps(filters, JSON_COMPACT);

	query_set(query, "filters", text);
	return text ? 0 : fail(error, FAILED, "cgfence: out of memory");
}

char *query_format(const struct query *query)
{
	struct buffer text = { 0 };

	FOR_EACH(parameter, query) {
		AUTO_FREE char *value = evhttp_uriencode(parameter->value, -1, false);

		buffer_printf(&text, "%c%s=%s", text.length ? '&' : '?', parameter->name,
			      value ?: "");
	}
	return buffer_take(&text);
}

void query_done(struct query *query)
{
	FOR_EACH(parameter, query) {
		free(parameter->name);
		free(parameter->value);
	}
	free(query->items);
	*query = (struct query){ 0 };
}
