/* Gives each distinct run of bytes a number, counting from 0. All zeroes is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct interned {
	size_t at;
	uint32_t size, hash;
};

struct interner {
	struct buffer bytes;
	ARRAY(struct interned) keys;
	uint32_t *slots; /* a key's number plus one */
	size_t slot_count;
};

#define AUTO_INTERNER AUTO(interner_done)

/* A key is new if its number equals the count of keys before the call. */
uint32_t intern(struct interner *interner, const void *key, size_t size);
/* Aligned for 32-bit words, and valid until the next intern(). */
const void *interned_key(const struct interner *interner, uint32_t number, size_t *ret_size);
void interner_done(struct interner *interner);
