/* A git index is the sandbox's to forge. */
#include <string.h>

#include "fuzz.h"
#include "left/git_paths.h"
#include "policy/git_index.h"

static void read_records(const uint8_t *bytes, size_t size, size_t hash_bytes)
{
	AUTO_GIT_INDEX struct git_index index = { 0 };
	struct git_index_entry entry;

	if (!git_index_open(&index, bytes, size, hash_bytes))
		return;
	while (git_index_next(&index, &entry)) {
		require(strlen(entry.name) == entry.name_length);
		require(git_index_record_of(&index, &entry).id + hash_bytes <= bytes + size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	git_index_is_sound(bytes, size, 20);
	git_index_is_sound(bytes, size, 32);
	read_records(bytes, size, 20);
	read_records(bytes, size, 32);
	return 0;
}
