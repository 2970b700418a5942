/* Writes places into the table as a double-array trie, in which equal subtrees are one. */
#pragma once

#include "table/places.h"
#include "table/rows.h"

struct trie {
	const struct rows *rows;
	struct u32_array cells;
	struct u32_array taken_branches; /* a bit for each */
	size_t first_free;
	struct interner cursors;
	struct interner fanouts;   /* the cells of a branch */
	struct u32_array branches; /* for each fanout */
	bool too_large;
};

#define AUTO_TRIE AUTO(trie_done)

/* The cursor that stands for the place. */
struct cursor trie_add(struct trie *trie, struct place *place);
void trie_write(struct trie *trie, struct u32_array *table, struct table_header *header);
void trie_done(struct trie *trie);
