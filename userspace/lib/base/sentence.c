#include "base/sentence.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

char *sentence_for_terminal(const char *bytes)
{
	struct buffer out = { 0 };

	while (*bytes) {
		const size_t length = *bytes == '\\' ? 1 : strcspn(bytes, "\\");
		AUTO_FREE char *piece = xstrndup(bytes, length);
		AUTO_FREE char *safe = text_for_terminal(piece);

		buffer_add_text(&out, safe);
		bytes += length;
	}
	return buffer_take(&out);
}
