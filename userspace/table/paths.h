/* Writes one automaton, its trie and the start of each filesystem in it to a table. */
#pragma once

#include "cgfence/table.h"
#include "table/layers.h"
#include "table/mounts.h"
#include "table/words.h"

struct path_writer {
	struct words *table;
	const struct mounts *mounts;
	uint64_t work; /* of all attempts together, which is what is capped */
};

/* -ERANGE, with nothing written, if it needs too many states or too much work; -E2BIG, bytes. */
int paths_write(struct path_writer *writer, const struct layers *layers, size_t state_limit,
		struct table_header *header);
