#include "table/trie.h"

#include "cgfence/limits.h"

#define SYMBOL_COUNT (END_OF_NAME + 1)
#define SYMBOL_OF(cell) (((cell) & ((1U << CELL_SYMBOL_BITS) - 1)) - 1)
#define CELLS_MAX (LIMIT_TABLE_BYTES / sizeof(uint32_t) - SYMBOL_COUNT)
/* Gaps further back than this are given up, which keeps placing a branch quick. */
#define SEARCH_WINDOW 512

struct entry {
	const char *name;
	size_t length;
	uint32_t place;
};

/* The 32 bits from `first` on. */
static uint32_t bits_from(const struct u32_array *bits, size_t first)
{
	const uint32_t *pair = bits->items + first / 32;

	return (uint32_t)(((uint64_t)pair[1] << 32 | pair[0]) >> first % 32);
}

static void set_bit(struct u32_array *bits, size_t number)
{
	bits->items[number / 32] |= 1U << number % 32;
}

/* Tries 32 offsets at a time. */
static size_t find_room(struct trie *trie, const struct u32_array *fanout)
{
	for (size_t first = trie->first_free ?: 1;; first += 32) {
		u32_array_extend(&trie->taken_branches, first / 32 + 2);
		u32_array_extend(&trie->taken_cells, (first + SYMBOL_COUNT) / 32 + 3);
		uint32_t taken = bits_from(&trie->taken_branches, first);

		for (size_t i = 0; i < fanout->count && ~taken; i++)
			taken |= bits_from(&trie->taken_cells, first + SYMBOL_OF(fanout->items[i]));
		if (~taken)
			return first + (size_t)__builtin_ctz(~taken);
	}
}

static uint32_t place_branch(struct trie *trie, const struct u32_array *fanout)
{
	const size_t branch = find_room(trie, fanout);

	u32_array_extend(&trie->cells, branch + SYMBOL_COUNT);
	set_bit(&trie->taken_branches, branch);
	FOR_EACH(cell, fanout) {
		trie->cells.items[branch + SYMBOL_OF(*cell)] = *cell;
		set_bit(&trie->taken_cells, branch + SYMBOL_OF(*cell));
	}
	if (branch > trie->first_free + SEARCH_WINDOW || fanout->count == 1)
		trie->first_free = fanout->count == 1 ? branch + 1 : branch - SEARCH_WINDOW;
	trie->too_large |= branch >= CELLS_MAX;
	return (uint32_t)branch;
}

uint32_t trie_branch(struct trie *trie, const struct u32_array *cells)
{
	const uint32_t number =
		intern(&trie->fanouts, cells->items, cells->count * sizeof(uint32_t));

	if (number == trie->branches.count)
		words_push(&trie->branches, place_branch(trie, cells));
	return trie->branches.items[number];
}

uint32_t trie_place(struct trie *trie, struct cursor cursor)
{
	return intern(&trie->cursors, &cursor, sizeof(cursor)) + 1;
}

/* The entries are sorted and share their first `depth` bytes. */
static uint32_t add_branch(struct trie *trie, const struct entry *entries, size_t count,
			   size_t depth)
{
	AUTO_U32_ARRAY struct u32_array fanout = { 0 };

	for (size_t first = 0, next; first < count && !trie->too_large; first = next) {
		next = first + 1;
		if (entries[first].length == depth) {
			words_push(&fanout, make_cell(END_OF_NAME, entries[first].place));
			continue;
		}
		const char byte = entries[first].name[depth];
		while (next < count && entries[next].name[depth] == byte)
			next++;
		words_push(&fanout, make_cell((uint8_t)byte, add_branch(trie, entries + first,
									next - first, depth + 1)));
	}
	return fanout.count && !trie->too_large ? trie_branch(trie, &fanout) : 0;
}

struct cursor trie_add(struct trie *trie, struct place *place)
{
	const struct rows *rows = trie->rows;

	if (place->written)
		return place->cursor;
	AUTO_FREE struct entry *entries = xcalloc(place->children.count, sizeof(*entries));
	struct cursor cursor = rows_cursor(rows, place->at);
	size_t count = 0;

	FOR_EACH(child, &place->children) {
		const struct cursor own = trie_add(trie, child->place);
		const struct cursor usual =
			rows_cursor(rows, dfa_read_name(rows->dfa, place->at.after_end, child->name,
							child->length));

		/* A rule that changes nothing must not make two folders look different. */
		if (memcmp(&own, &usual, sizeof(own)) == 0)
			continue;
		const uint32_t differences =
			(own.as_folder ^ cursor.as_folder) | (own.as_file ^ cursor.as_folder);
		cursor.varies |= own.varies | differences;
		rows_heed_initials(&cursor, INITIAL_BIT((uint8_t)child->name[0]),
				   differences & ~RIGHT_WAYPOINT);
		entries[count++] =
			(struct entry){ child->name, child->length, trie_place(trie, own) };
	}
	cursor.branch = add_branch(trie, entries, count, 0);
	place->written = true;
	place->cursor = cursor;
	return cursor;
}

void trie_write(struct trie *trie, struct u32_array *table, struct table_header *header)
{
	/* Place 0 means "none". */
	header->places_at = u32_array_append(table, &(struct cursor){ 0 }, sizeof(struct cursor),
					     WORDS_OF(struct cursor));
	u32_array_append(table, trie->cursors.bytes.data, trie->cursors.bytes.length, 1);
	header->cells_at =
		u32_array_append(table, trie->cells.items, trie->cells.count * sizeof(uint32_t), 1);
}

void trie_done(struct trie *trie)
{
	u32_array_done(&trie->cells);
	u32_array_done(&trie->taken_branches);
	u32_array_done(&trie->taken_cells);
	u32_array_done(&trie->branches);
	interner_done(&trie->cursors);
	interner_done(&trie->fanouts);
}
