#include "table/rows.h"

#define HASH_ROUNDS 24

static const struct dfa_row *sample_row(const struct rows *rows, size_t number)
{
	return &rows->dfa->rows.items[rows->sample.items[number]];
}

static uint32_t both_rights(const struct dfa_row *row)
{
	return (uint32_t)row->end.rights.as_folder << 16 | row->end.rights.as_file;
}

/* One round of Moore's algorithm: states stay together only if all their successors are. */
static size_t refine(struct rows *rows)
{
	const struct dfa *dfa = rows->dfa;
	AUTO_INTERNER struct interner blocks = { 0 };
	AUTO_U32_ARRAY struct u32_array before = rows->minimal;
	const uint32_t *block = before.items;

	rows->minimal = (struct u32_array){ 0 };
	rows->sample.count = 0;
	for (uint32_t state = 0; state < dfa->rows.count; state++) {
		const struct dfa_row *row = &dfa->rows.items[state];
		uint32_t signature[3 + 256];
		size_t count = 0;

		signature[count++] = both_rights(row);
		signature[count++] = block[state] << 16 | block[row->end.after_end];
		signature[count++] = block[row->otherwise];
		FOR_EACH_EDGE(edge, dfa, row)
		if (block[edge->to] != block[row->otherwise])
			signature[count++] = (uint32_t)edge->column << 16 | block[edge->to];
		words_push(&rows->minimal, intern(&blocks, signature, count * sizeof(*signature)));
		if (blocks.keys.count > rows->sample.count)
			words_push(&rows->sample, state);
	}
	return rows->sample.count;
}

static uint32_t mix(uint32_t hash, uint32_t value)
{
	hash = (hash ^ value) * 0x9e3779b1U;
	return hash ^ hash >> 15;
}

/*
 * A head start for refine(), whose rounds are dear and each see one byte further. Equal states get
 * equal hashes, and refine() parts whatever else does.
 */
static size_t split_by_hash(struct rows *rows)
{
	const struct dfa *dfa = rows->dfa;
	AUTO_INTERNER struct interner blocks = { 0 };
	AUTO_U32_ARRAY struct u32_array before = { 0 };

	u32_array_extend(&before, dfa->rows.count);
	for (int round = 0; round < HASH_ROUNDS; round++) {
		SWAP(before, rows->minimal);
		const uint32_t *hashes = before.items;
		uint32_t *next = rows->minimal.items;

		FOR_EACH(row, &dfa->rows) {
			const uint32_t usual = hashes[row->otherwise];
			uint32_t hash =
				mix(mix(both_rights(row) + 1, hashes[row->end.after_end]), usual);

			FOR_EACH_EDGE(edge, dfa, row)
			if (hashes[edge->to] != usual)
				hash = mix(hash + edge->column, hashes[edge->to]);
			*next++ = hash;
		}
	}
	FOR_EACH(hash, &rows->minimal)
		*hash = intern(&blocks, hash, sizeof(*hash));
	return blocks.keys.count;
}

static bool widen(struct outlook *outlook, struct outlook by)
{
	const struct outlook before = *outlook;

	outlook->may |= by.may;
	outlook->must &= by.must;
	return outlook->may != before.may || outlook->must != before.must;
}

static bool spread_outlooks(struct rows *rows)
{
	const uint32_t *minimal = rows->minimal.items;
	bool changed = false;

	for (size_t number = rows->sample.count; number-- > 0;) {
		const struct dfa_row *row = sample_row(rows, number);
		struct outlook outlook = rows->outlooks[minimal[row->end.after_end]];

		widen(&outlook, rows->outlooks[minimal[row->otherwise]]);
		FOR_EACH_EDGE(edge, rows->dfa, row)
		widen(&outlook, rows->outlooks[minimal[edge->to]]);
		changed |= widen(&rows->outlooks[number], outlook);
	}
	return changed;
}

static bool is_settled(const struct rows *rows, uint32_t number)
{
	const struct dfa_row *row = sample_row(rows, number);

	FOR_EACH_EDGE(edge, rows->dfa, row)
	if (rows->minimal.items[edge->to] != number)
		return false;
	return rows->minimal.items[row->otherwise] == number;
}

/*
 * The rights in which a name that has got to the state may end up differing from `rights`. The
 * hooks take no shortcut when they ask for RIGHT_WAYPOINT.
 */
static uint16_t may_differ(const struct rows *rows, uint32_t state, struct rights rights)
{
	const struct rights own = rows->dfa->rows.items[state].end.rights;

	return rows->varied[rows->minimal.items[state]] | (own.as_folder ^ rights.as_folder) |
	       ((own.as_file ^ rights.as_file) & ~RIGHT_WAYPOINT);
}

static bool spread_variety(struct rows *rows)
{
	bool changed = false;

	for (size_t number = rows->sample.count; number-- > 0;) {
		const struct dfa_row *row = sample_row(rows, number);
		uint16_t varied =
			rows->varied[number] | may_differ(rows, row->otherwise, row->end.rights);

		FOR_EACH_EDGE(edge, rows->dfa, row)
		varied |= may_differ(rows, edge->to, row->end.rights);
		changed |= rows->varied[number] != varied;
		rows->varied[number] = varied;
	}
	return changed;
}

static void find_shortcuts(struct rows *rows, struct dfa *dfa)
{
	rows->varied = xcalloc(rows->sample.count, sizeof(*rows->varied));
	while (dfa_spend(dfa, dfa->edges.count + rows->sample.count) && spread_variety(rows))
		continue;
	for (uint32_t number = 0; number < rows->sample.count; number++)
		words_push(&rows->entries, number | (is_settled(rows, number) ? STATE_SETTLED : 0));
	for (unsigned int byte = 0; byte < 256; byte++)
		rows->initials_of_class[dfa->byte_class[byte]] |= INITIAL_BIT(byte);
}

void rows_minimise(struct rows *rows, struct dfa *dfa, enum row_kind kind)
{
	*rows = (struct rows){ .dfa = dfa, .kind = kind };
	if (dfa->too_large)
		return;
	u32_array_extend(&rows->minimal, dfa->rows.count);
	const uint64_t round = 5 * dfa->rows.count + dfa->edges.count;
	for (size_t count = split_by_hash(rows), before = 0;
	     count != before && dfa_spend(dfa, round);) {
		before = count;
		count = refine(rows);
	}

	rows->outlooks = xcalloc(rows->sample.count, sizeof(*rows->outlooks));
	for (size_t number = 0; number < rows->sample.count; number++) {
		const struct rights rights = sample_row(rows, number)->end.rights;

		rows->outlooks[number] = (struct outlook){ rights.as_folder | rights.as_file,
							   rights.as_folder & rights.as_file };
	}
	while (dfa_spend(dfa, round) && spread_outlooks(rows))
		continue;
	find_shortcuts(rows, dfa);
}

void rows_heed_initials(struct cursor *folder, uint32_t initials, uint32_t differences)
{
	if (differences)
		folder->plain_initials &= ~initials;
	if (initials != INITIAL_BIT('.'))
		folder->dot_rights &= ~differences;
}

struct cursor rows_cursor(const struct rows *rows, struct dfa_state at)
{
	const uint32_t state = rows->minimal.items[at.after_end];
	const struct outlook outlook = rows->outlooks[state];
	const struct dfa_row *row = sample_row(rows, state);
	const struct rights inherited = { at.rights.as_folder, at.rights.as_folder };
	struct cursor cursor = {
		.state = (uint16_t)state,
		.as_folder = at.rights.as_folder,
		.as_file = at.rights.as_file,
		.varies = (outlook.may ^ outlook.must) | (outlook.may ^ at.rights.as_folder),
		.dot_rights = rows->kind == ROWS_DENSE ? 0 : DOT_RIGHTS_ALL,
		.plain_initials = UINT32_MAX,
	};

	rows_heed_initials(&cursor, UINT32_MAX, may_differ(rows, row->otherwise, inherited));
	FOR_EACH_EDGE(edge, rows->dfa, row)
	rows_heed_initials(&cursor, rows->initials_of_class[edge->column],
			   may_differ(rows, edge->to, inherited));
	return cursor;
}

void rows_done(struct rows *rows)
{
	u32_array_done(&rows->minimal);
	u32_array_done(&rows->sample);
	u32_array_done(&rows->entries);
	free(rows->outlooks);
	free(rows->varied);
}
