#include "eventlog/denial_record.h"

#include <string.h>

#include "base/buffer.h"

size_t record_size(const struct denial *denial)
{
	size_t size = sizeof(*denial);

	for (enum denial_part part = 0; part < PART_COUNT; part++)
		size += denial->parts[part].length;
	return size;
}

bool record_is_whole(const struct denial *denial, size_t size)
{
	if (size < sizeof(*denial) || size > RECORD_BYTES_MAX || denial->refusal.op >= OP_COUNT)
		return false;
	return record_size(denial) == size;
}

char *record_inner_path(const struct denial *denial, enum denial_part part)
{
	const char *text = (const char *)(denial + 1);
	size_t length = denial->parts[part].length;
	struct buffer path = { 0 };

	for (enum denial_part earlier = 0; earlier < part; earlier++)
		text += denial->parts[earlier].length;
	while (length) {
		const char *previous = memrchr(text, '\0', length - 1);
		const size_t start = previous ? (size_t)(previous - text) + 1 : 0;

		buffer_printf(&path, "/%.*s", (int)(length - 1 - start), text + start);
		length = start;
	}
	if (!path.length)
		buffer_add_byte(&path, '/');
	return buffer_take(&path);
}
