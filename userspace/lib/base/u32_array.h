/* A growable run of 32-bit words: a table being written, or a set of numbers. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

struct u32_array {
	uint32_t *items;
	size_t count, capacity;
};

#define AUTO_U32_ARRAY AUTO(u32_array_done)

/* Appends zeroes up to `count` words. */
void u32_array_extend(struct u32_array *words, size_t count);
/* Appends `size` bytes at the next multiple of `alignment` words, and returns that offset. */
uint32_t u32_array_append(struct u32_array *words, const void *bytes, size_t size,
			  size_t alignment);

static inline void u32_array_done(struct u32_array *words)
{
	free(words->items);
	*words = (struct u32_array){ 0 };
}

static inline void words_push(struct u32_array *words, uint32_t word)
{
	if (words->count < words->capacity)
		words->items[words->count++] = word;
	else
		ARRAY_PUSH(words, word);
}
