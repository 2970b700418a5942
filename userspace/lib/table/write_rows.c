#include "table/write_rows.h"

#include "cgfence/limits.h"

_Static_assert(LIMIT_PATTERN_STATES < ROW_DECIDED, "each state may have a place of its own");

static uint32_t entry_of(const struct rows *rows, uint32_t state)
{
	return rows->entries.items[rows->minimal.items[state]];
}

void rows_write_dense(const struct rows *rows, struct u32_array *table, struct table_header *header)
{
	const struct dfa *dfa = rows->dfa;
	const uint32_t alignment = WORDS_OF(struct cursor);

	header->row_words =
		alignment + (dfa->class_count + 2 * alignment - 1) / (2 * alignment) * alignment;
	header->rows_at = u32_array_append(table, NULL, 0, alignment);
	FOR_EACH(state, &rows->sample) {
		const struct dfa_row *row = &dfa->rows.items[*state];
		const struct cursor end = rows_cursor(rows, row->end);
		const uint32_t at = u32_array_append(table, &end, sizeof(end), alignment);
		uint16_t next[256];

		for (size_t column = 0; column < COUNT_OF(next); column++)
			next[column] = (uint16_t)entry_of(rows, row->otherwise);
		FOR_EACH_EDGE(edge, dfa, row)
		next[edge->column] = (uint16_t)entry_of(rows, edge->to);
		for (uint32_t column = 0; table->count < at + header->row_words; column += 2)
			words_push(table, next[column] | (uint32_t)next[column + 1] << 16);
	}
}

static uint32_t cells_of(struct trie *trie, const struct dfa_row *row, struct u32_array *cells)
{
	const struct rows *rows = trie->rows;

	cells->count = 0;
	FOR_EACH_EDGE(edge, rows->dfa, row)
	if (entry_of(rows, edge->to) != entry_of(rows, row->otherwise))
		words_push(cells, make_cell(edge->column, entry_of(rows, edge->to)));
	if (cells->count > 1)
		return ROW_BRANCHES | trie_branch(trie, cells);
	return cells->count ? cells->items[0] : 0;
}

void rows_write_sparse(struct trie *trie, struct u32_array *table, struct table_header *header)
{
	const struct rows *rows = trie->rows;
	AUTO_U32_ARRAY struct u32_array cells = { 0 };
	const struct dfa_state *last_end = NULL;
	uint32_t place = 0;

	header->row_words = 0;
	header->rows_at = u32_array_append(table, NULL, 0, WORDS_OF(struct sparse_row));
	u32_array_extend(table, table->count + rows->sample.count * WORDS_OF(struct sparse_row));
	for (size_t number = 0; number < rows->sample.count && !trie->too_large; number++) {
		const struct dfa_row *row = &rows->dfa->rows.items[rows->sample.items[number]];

		/* Neighbours mostly end alike. */
		if (!last_end || memcmp(last_end, &row->end, sizeof(row->end)) != 0)
			place = trie_place(trie, rows_cursor(rows, row->end));
		last_end = &row->end;
		const struct sparse_row sparse = {
			.otherwise = (uint16_t)entry_of(rows, row->otherwise),
			.place = (uint16_t)(place | (rows->varied[number] ? 0 : ROW_DECIDED)),
			.cells = cells_of(trie, row, &cells),
		};
		memcpy(table->items + header->rows_at + number * WORDS_OF(sparse), &sparse,
		       sizeof(sparse));
	}
}
