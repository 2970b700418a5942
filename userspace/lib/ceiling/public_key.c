#include "ceiling/public_key.h"

#include <resolv.h>
#include <string.h>

#include "cgfence/limits.h"

bool base64_read(const char *text, void *ret, size_t size)
{
	AUTO_FREE uint8_t *bytes = xcalloc(size + 2, 1);

	if (!text || strlen(text) != (size + 2) / 3 * 4 ||
	    b64_pton(text, bytes, size + 2) != (int)size)
		return false;
	memcpy(ret, bytes, size);
	return true;
}

bool public_key_read(const char *text, struct public_key *ret)
{
	return base64_read(text, ret, sizeof(*ret)) && memcmp(ret->algorithm, "Ed", 2) == 0;
}

int public_key_parse(struct parser *parser, const struct key *key, const struct node *value,
		     json_t *keys)
{
	struct public_key unused;

	RETURN_ON_ERROR(expect_word(parser, key, value));
	if (!public_key_read(value->text, &unused))
		return refuse(parser, value,
			      "this is not a public key; write the second line of minisign.pub, "
			      "which starts with RW");
	if (json_array_size(keys) == LIMIT_BUNDLE_KEYS)
		return refuse(parser, value, "more than %d keys; remove retired ones",
			      LIMIT_BUNDLE_KEYS);
	return json_array_append_new(keys, json_from_bytes(value->text));
}
