#include "eventlog/denial_record.h"

#include <string.h>

#include "base/buffer.h"

static const char *part_text(const struct denial *denial, enum denial_part part)
{
	const char *text = (const char *)(denial + 1);

	for (enum denial_part earlier = 0; earlier < part; earlier++)
		text += denial->parts[earlier].length;
	return text;
}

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

static char *inner_path(const char *text, size_t length)
{
	struct buffer path = { 0 };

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

void record_names(const struct denial *denial, enum denial_part part,
		  const struct mounts *const views[], size_t view_count, struct strlist *ret)
{
	const struct denial_path *path = &denial->parts[part];
	AUTO_FREE char *inner = inner_path(part_text(denial, part), path->length);

	if (!path->device)
		return;
	for (size_t i = 0; path->whole && i < view_count; i++)
		mounts_names_of(views[i], path->device, inner, ret);
	if (!ret->count)
		strlist_adopt(ret,
			      xasprintf("device %u:%u:%s%s", path->device >> 20,
					path->device & 0xfffff, path->whole ? "" : "...", inner));
}
