/* A map from strings to pointers that it does not own. All zeroes is empty. */
#pragma once

#include "base/memory.h"

struct strmap {
	void *root;
};

#define AUTO_STRMAP AUTO(strmap_done)

/* NULL if the key is absent. */
void *strmap_get(const struct strmap *map, const char *key);
/* Where the key's value is kept. An absent key is added, with NULL. */
NEVER_NULL void **strmap_slot(struct strmap *map, const char *key);
void strmap_done(struct strmap *map);
