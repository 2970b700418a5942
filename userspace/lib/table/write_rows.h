/* The minimal automaton's rows in the table. */
#pragma once

#include "table/trie.h"

void rows_write_dense(const struct rows *rows, struct u32_array *table,
		      struct table_header *header);
/* They share the trie's cells and places. Comes before trie_add(), so that their places are few. */
void rows_write_sparse(struct trie *trie, struct u32_array *table, struct table_header *header);
