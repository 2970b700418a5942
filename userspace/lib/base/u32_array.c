#include "base/u32_array.h"

void u32_array_extend(struct u32_array *words, size_t count)
{
	if (count <= words->count)
		return;
	if (count > words->capacity) {
		words->capacity = count + count / 2;
		words->items = xreallocarray(words->items, words->capacity, sizeof(uint32_t));
	}
	memset(words->items + words->count, 0, (count - words->count) * sizeof(uint32_t));
	words->count = count;
}

uint32_t u32_array_append(struct u32_array *words, const void *bytes, size_t size, size_t alignment)
{
	const size_t at = (words->count + alignment - 1) / alignment * alignment;

	u32_array_extend(words, at + (size + sizeof(uint32_t) - 1) / sizeof(uint32_t));
	if (size)
		memcpy(words->items + at, bytes, size);
	return (uint32_t)at;
}
