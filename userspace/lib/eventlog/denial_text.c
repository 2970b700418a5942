/* What a denial is about, as it is shown. */
#include "eventlog/denial_record.h"

/* The target is the first of the parts. */
const char *record_text(const struct denial *denial, size_t *ret_length)
{
	const size_t length = denial->parts[PART_TARGET].length;

	*ret_length = length ? length - 1 : 0;
	return (const char *)(denial + 1);
}

void record_names(const struct denial *denial, enum denial_part part,
		  const struct mounts *const views[], size_t view_count, struct strlist *ret)
{
	const struct denial_path *path = &denial->parts[part];
	AUTO_FREE char *inner = record_inner_path(denial, part);

	if (!path->device)
		return;
	for (size_t i = 0; path->whole && i < view_count; i++)
		mounts_names_of(views[i], path->device, inner, ret);
	if (!ret->count)
		strlist_adopt(ret,
			      xasprintf("device %u:%u:%s%s", path->device >> 20,
					path->device & 0xfffff, path->whole ? "" : "...", inner));
}
