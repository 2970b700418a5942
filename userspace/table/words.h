/* A growable run of 32-bit words: a table being written, or a set of numbers. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "util/memory.h"

struct words {
	uint32_t *items;
	size_t count, capacity;
};

#define AUTO_WORDS AUTO(words_done)

/* Appends zeroes up to `count` words. */
void words_extend(struct words *words, size_t count);
/* Appends `size` bytes at the next multiple of `alignment` words, and returns that offset. */
uint32_t words_append(struct words *words, const void *bytes, size_t size, size_t alignment);
void words_done(struct words *words);

static inline void words_push(struct words *words, uint32_t word)
{
	if (words->count < words->capacity)
		words->items[words->count++] = word;
	else
		ARRAY_PUSH(words, word);
}
