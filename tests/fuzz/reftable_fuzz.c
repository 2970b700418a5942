/* A sandbox writes these tables, in its copy and in the real repository. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/copy/reftable.h"
#include "fuzz.h"

#define BUDGET (1 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = open(input_as_file(data, size), O_RDONLY | O_CLOEXEC);
	json_auto_t *refs = json_object();
	size_t budget = BUDGET, kept = 0;
	const int result = reftable_read_table(fd, &budget, refs);
	const char *name;
	json_t *value;

	require(result == 0 || result == -EBADMSG || result == -EFBIG);
	json_object_foreach(refs, name, value) {
		const char *text = json_string_value(value);
		const size_t digits = strspn(text, "0123456789abcdef");

		require(text_after(text, SYMBOLIC_PREFIX) ||
			(!text[digits] && (digits == 40 || digits == 64)));
		kept += strlen(name);
	}
	require(result < 0 || kept <= BUDGET - budget);
	return 0;
}
