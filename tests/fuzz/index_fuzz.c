/* A git index is the sandbox's to forge. */
#include "fuzz.h"
#include "left/git_paths.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	git_index_is_sound(bytes, size, 20);
	git_index_is_sound(bytes, size, 32);
	return 0;
}
