/* Writes places into the table as a double-array trie, in which equal subtrees are one. */
#pragma once

#include "table/places.h"
#include "table/rows.h"

struct trie {
	const struct rows *rows;
	struct u32_array cells;
	struct u32_array taken_branches, taken_cells; /* a bit for each */
	size_t first_free;
	struct interner cursors;
	struct interner fanouts;   /* the cells of a branch */
	struct u32_array branches; /* for each fanout */
	bool too_large;
};

#define AUTO_TRIE AUTO(trie_done)

static inline uint32_t make_cell(unsigned int symbol, uint32_t target)
{
	return target << CELL_SYMBOL_BITS | (symbol + 1);
}

/* Both add it unless it is there already. */
uint32_t trie_branch(struct trie *trie, const struct u32_array *cells);
uint32_t trie_place(struct trie *trie, struct cursor cursor);
/* The cursor that stands for the place. */
struct cursor trie_add(struct trie *trie, struct place *place);
void trie_write(struct trie *trie, struct u32_array *table, struct table_header *header);
void trie_done(struct trie *trie);
