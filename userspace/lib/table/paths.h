/* Writes one automaton, its trie and the start of each filesystem in it to a table. */
#pragma once

#include "base/mounts.h"
#include "base/u32_array.h"
#include "cgfence/table.h"
#include "rules/layers.h"

struct path_writer {
	struct u32_array *table;
	const struct mounts *mounts;
	enum row_kind rows;
	uint64_t work; /* of all attempts together, which is what is capped */
};

/* -ERANGE, with nothing written, if it needs too many states or too much work; -E2BIG, bytes. */
int paths_write(struct path_writer *writer, const struct layers *layers, size_t state_limit,
		struct table_header *header);
