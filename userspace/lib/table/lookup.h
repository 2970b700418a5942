/* The kernel's matcher, run on a table in this process's memory. */
#pragma once

#include <sys/stat.h>

#include "base/mounts.h"
#include "base/u32_array.h"
#include "cgfence/denial.h"

struct table {
	const struct u32_array *words;
	const struct table_header *header;
};

static inline const void *table_words(const struct table *table, uint32_t at, uint32_t count)
{
	return (size_t)at + count <= table->words->count && at % count == 0
		       ? table->words->items + at
		       : NULL;
}

static inline int copy_name(void *to, size_t length, const void *from)
{
	memcpy(to, from, length);
	return 0;
}

static inline void repeat(uint32_t count, long (*step)(uint32_t index, void *context),
			  void *context)
{
	for (uint32_t index = 0; index < count && !step(index, context); index++)
		continue;
}

#define opaque(value) (value)

#include "cgfence/match.h"

struct lookup {
	struct cursor cursor;
	uint16_t unknown; /* rights that cannot be worked out */
	enum cause cause; /* of that doubt */
	/* The length of the path up to its entry in a shared folder, or 0. */
	size_t shared_entry;
};

struct table table_open(const struct u32_array *words);
/* `path` is absolute and has no symlinks in it. */
struct lookup table_lookup_path(const struct u32_array *words, const struct mounts *mounts,
				const char *path);
/*
 * The same for a name in a folder that was looked up, if that name is no mount point. Returns false
 * where it takes the whole path.
 */
bool table_lookup_entry(const struct u32_array *words, const struct lookup *folder,
			const char *name, struct lookup *ret);
bool table_allows_abstract(const struct u32_array *words, const char *name);
