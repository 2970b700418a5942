/* Runs a fuzz target once on each file named, without libFuzzer. */
#include <fcntl.h>

#include "fuzz.h"

int main(int count, char **paths)
{
	require(count > 1);
	for (int i = 1; i < count; i++) {
		AUTO_BUFFER struct buffer input = { 0 };

		require(file_read(AT_FDCWD, paths[i], SIZE_MAX, &input) == 0);
		LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.length);
	}
	printf("%s: %d inputs passed\n", paths[0], count - 1);
	return 0;
}
