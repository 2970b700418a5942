/* The target of a denial that is about no file. It is the first of the parts. */
#include "eventlog/denial_record.h"

const char *record_text(const struct denial *denial, size_t *ret_length)
{
	const size_t length = denial->parts[PART_TARGET].length;

	*ret_length = length ? length - 1 : 0;
	return (const char *)(denial + 1);
}
