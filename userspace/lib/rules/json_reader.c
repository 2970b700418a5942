#include "rules/json_reader.h"

#include "base/text.h"

const json_t *reader_take(struct reader *reader, const char *key)
{
	const json_t *value = json_object_get(reader->object, key);

	reader->taken += value != NULL;
	return value;
}

char *reader_take_text(struct reader *reader, const char *key)
{
	const json_t *value = reader_take(reader, key);
	char *text = json_to_bytes(value);

	reader->malformed |= value && !json_is_null(value) && !text;
	return text;
}

bool reader_take_flag(struct reader *reader, const char *key)
{
	const json_t *value = reader_take(reader, key);

	reader->malformed |= value && !json_is_boolean(value);
	return json_is_true(value);
}

void reader_take_list(struct reader *reader, const char *key, struct strlist *into)
{
	reader->malformed |= json_to_strlist(reader_take(reader, key), into) < 0;
}

uint32_t reader_to_number(struct reader *reader, const json_t *value, uint32_t most)
{
	const json_int_t number = json_integer_value(value);

	reader->malformed |= !json_is_integer(value) || number < 0 || number > most;
	return (uint32_t)number;
}

struct port_range reader_to_ports(struct reader *reader, const json_t *value)
{
	reader->malformed |= json_array_size(value) != 2;
	const uint32_t first = reader_to_number(reader, json_array_get(value, 0), UINT16_MAX);
	const uint32_t last = reader_to_number(reader, json_array_get(value, 1), UINT16_MAX);
	return (struct port_range){ (uint16_t)first, (uint16_t)last };
}

bool reader_is_done(const struct reader *reader)
{
	return !reader->malformed && json_is_object(reader->object) &&
	       reader->taken == json_object_size(reader->object);
}

void reader_take_source(struct reader *reader, struct rule_source *source)
{
	source->text = reader_take_text(reader, "text");
	source->origin = reader_take_text(reader, "origin");
	source->reason = reader_take_text(reader, "reason");
	/* The stored form has no member for the kind. */
	if (!source->origin)
		return;
	if (text_equal(source->origin, ORIGIN_BUILT_IN))
		source->kind = SOURCE_BUILT_IN;
	else if (text_after(source->origin, "--"))
		source->kind = SOURCE_FLAG;
}
