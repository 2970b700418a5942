/* A sandbox writes the refs of its copy, and `apply` puts their names into git's commands. */
#include <string.h>

#include "base/text.h"
#include "cgfence/copy/refs.h"
#include "fuzz.h"

static bool is_one_word(const char *text)
{
	for (const char *at = text; *at; at++)
		if ((unsigned char)*at <= ' ')
			return false;
	return *text && *text != '-' && *text != '^' && !strstr(text, "..");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_auto_t *refs = json_object();
	const char *name;
	json_t *value;

	refs_load(input_as_file(data, size), refs);
	json_object_foreach(refs, name, value) {
		require(text_equal(name, "HEAD") || text_after(name, "refs/"));
		require(is_one_word(name) && is_one_word(json_string_value(value)));
	}
	require(!refs_head(refs) || strspn(refs_head(refs), "0123456789abcdef") >= 40);
	return 0;
}
