#include "base/intern.h"

#include <string.h>
#include <sys/auxv.h>

/* Two rounds, since one would let a flipped top bit be cancelled by the next word. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* Seeded, because the daemon interns what its clients send. */
static uint32_t hash_key(const unsigned char *key, size_t size)
{
	static uint64_t seed;

	if (!seed)
		memcpy(&seed, (const char *)getauxval(AT_RANDOM) + 8, sizeof(seed)); // NOLINT
	uint64_t hash = seed + size;
	uint64_t word = 0;
	for (; size >= sizeof(word); key += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *key++;
	return (uint32_t)mix(hash, word);
}

static void grow_slots(struct interner *interner)
{
	free(interner->slots);
	interner->slot_count = interner->slot_count ? 4 * interner->slot_count : 64;
	interner->slots = xcalloc(interner->slot_count, sizeof(*interner->slots));
	for (uint32_t number = 0; number < interner->keys.count; number++) {
		size_t slot = interner->keys.items[number].hash;

		while (interner->slots[slot &= interner->slot_count - 1])
			slot++;
		interner->slots[slot] = number + 1;
	}
}

uint32_t intern(struct interner *interner, const void *key, size_t size)
{
	const uint32_t hash = hash_key(key, size);
	size_t slot = hash;

	if (2 * interner->keys.count >= interner->slot_count)
		grow_slots(interner);
	for (; interner->slots[slot &= interner->slot_count - 1]; slot++) {
		const uint32_t number = interner->slots[slot] - 1;
		const struct interned *known = &interner->keys.items[number];

		if (known->hash == hash && known->size == size &&
		    (!size || memcmp(interner->bytes.data + known->at, key, size) == 0))
			return number;
	}
	ARRAY_PUSH(&interner->keys,
		   (struct interned){ interner->bytes.length, (uint32_t)size, hash });
	buffer_add(&interner->bytes, key, size);
	if (size % sizeof(uint32_t))
		buffer_add(&interner->bytes, "\0\0", -size % sizeof(uint32_t));
	interner->slots[slot] = (uint32_t)interner->keys.count;
	return interner->slots[slot] - 1;
}

const void *interned_key(const struct interner *interner, uint32_t number, size_t *ret_size)
{
	*ret_size = interner->keys.items[number].size;
	return interner->bytes.data + interner->keys.items[number].at;
}

void interner_done(struct interner *interner)
{
	buffer_done(&interner->bytes);
	free(interner->keys.items);
	free(interner->slots);
	*interner = (struct interner){ 0 };
}
