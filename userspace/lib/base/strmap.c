#include "base/strmap.h"

#include <search.h>
#include <string.h>

struct pair {
	const char *key;
	void *value;
	char storage[];
};

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct pair *)a)->key, ((const struct pair *)b)->key);
}

static struct pair *find(const struct strmap *map, const char *key)
{
	struct pair *const *found = tfind(&(struct pair){ .key = key }, &map->root, compare);

	return found ? *found : NULL;
}

void *strmap_get(const struct strmap *map, const char *key)
{
	const struct pair *pair = find(map, key);

	return pair ? pair->value : NULL;
}

void **strmap_slot(struct strmap *map, const char *key)
{
	struct pair *pair = find(map, key);

	if (!pair) {
		const size_t size = strlen(key) + 1;

		pair = xcalloc(1, sizeof(*pair) + size);
		pair->key = memcpy(pair->storage, key, size);
		if (!tsearch(pair, &map->root, compare))
			abort();
	}
	return &pair->value;
}

void strmap_done(struct strmap *map)
{
	tdestroy(TAKE(map->root), free);
}
