#include "login/stand_in.h"

#include <sha2.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/text.h"

/* `{"` in base64. */
#define JWT_START "eyJ"
#define FEWEST_DIGITS (SHORTEST_STAND_IN - strlen(STAND_IN_PREFIX))

static size_t public_part_of(const char *value)
{
	const char *first = strchr(value, '.'), *last = strrchr(value, '.');

	return text_after(value, JWT_START) && first && strchr(first + 1, '.') == last
		       ? (size_t)(last + 1 - value)
		       : 0;
}

char *stand_in_of(const char *value, const char *prefix)
{
	struct buffer text = { 0 };

	buffer_add(&text, value, public_part_of(value));
	buffer_add_text(&text, prefix);
	const size_t length = MAX(strlen(value), text.length + FEWEST_DIGITS);

	for (unsigned round = 0; text.length < length; round++) {
		AUTO_FREE char *input = xasprintf("cgfence stand-in %u %s", round, value);
		char digits[SHA256_DIGEST_STRING_LENGTH];

		SHA256Data((const uint8_t *)input, strlen(input), digits);
		buffer_add(&text, digits, MIN(strlen(digits), length - text.length));
	}
	return buffer_take(&text);
}

void stand_in_put(json_t *object, const char *key, const char *prefix)
{
	const char *value = key ? json_get_text(object, key) : NULL;
	AUTO_FREE char *stand_in = value && *value ? stand_in_of(value, prefix) : NULL;

	if (stand_in)
		json_object_set_new(object, key, json_string(stand_in));
}

json_t *stand_in_pair(const char *value)
{
	AUTO_FREE char *stand_in = stand_in_of(value, STAND_IN_PREFIX);

	return json_pack("{so so}", "stand_in", json_from_bytes(stand_in), "value",
			 json_from_bytes(value));
}

bool stand_in_swap(char **text, const char *what, const char *with)
{
	struct buffer changed = { 0 };
	const char *rest = *text;

	if (!*what || !strstr(rest, what))
		return false;
	for (const char *found; (found = strstr(rest, what)); rest = found + strlen(what)) {
		buffer_add(&changed, rest, (size_t)(found - rest));
		buffer_add_text(&changed, with);
	}
	buffer_add_text(&changed, rest);
	free(*text);
	*text = buffer_take(&changed);
	return true;
}
