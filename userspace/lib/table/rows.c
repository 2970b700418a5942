#include "table/rows.h"

#define HASH_ROUNDS 24

static const uint32_t *row_of(const struct dfa *dfa, uint32_t state)
{
	return dfa->next.items + (size_t)state * dfa->class_count;
}

/* A row is mostly one default, so only the entries that differ from its first are listed. */
static void list_exceptions(const struct dfa *dfa, struct u32_array *ret_starts,
			    struct u32_array *ret_classes)
{
	u32_array_extend(ret_starts, dfa->states.count);
	u32_array_extend(ret_classes, 1);
	/* Column 0 is never listed, and ends each row's list. */
	for (uint32_t state = 0; state < dfa->states.count; state++) {
		const uint32_t *row = row_of(dfa, state);

		ret_starts->items[state] = (uint32_t)ret_classes->count;
		for (uint32_t column = 1; column < dfa->class_count; column++)
			if (row[column] != row[0])
				words_push(ret_classes, column);
		u32_array_extend(ret_classes, ret_classes->count + 1);
	}
}

#define FOR_EACH_EXCEPTION(column, state)                                                          \
	for (const uint32_t *column = classes->items + starts->items[state]; *column; column++)

/* One round of Moore's algorithm: states stay together only if all their successors are. */
static size_t refine(struct rows *rows, const struct u32_array *starts,
		     const struct u32_array *classes)
{
	const struct dfa *dfa = rows->dfa;
	AUTO_INTERNER struct interner blocks = { 0 };
	AUTO_U32_ARRAY struct u32_array before = rows->minimal;
	const uint32_t *block = before.items;

	rows->minimal = (struct u32_array){ 0 };
	rows->sample.count = 0;
	for (uint32_t state = 0; state < dfa->states.count; state++) {
		const struct dfa_state *at = &dfa->states.items[state];
		const uint32_t *row = row_of(dfa, state);
		uint32_t signature[3 + 256];
		size_t count = 0;

		signature[count++] = (uint32_t)at->rights.as_folder << 16 | at->rights.as_file;
		signature[count++] = block[state] << 16 | block[at->after_end];
		signature[count++] = block[row[0]];
		FOR_EACH_EXCEPTION(column, state)
			if (block[row[*column]] != block[row[0]])
				signature[count++] = *column << 16 | block[row[*column]];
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
static void split_by_hash(struct rows *rows, const struct u32_array *starts,
			  const struct u32_array *classes)
{
	const struct dfa *dfa = rows->dfa;
	AUTO_INTERNER struct interner blocks = { 0 };
	AUTO_U32_ARRAY struct u32_array before = { 0 };

	u32_array_extend(&before, dfa->states.count);
	for (int round = 0; round < HASH_ROUNDS; round++) {
		SWAP(before, rows->minimal);
		const uint32_t *hashes = before.items;

		for (uint32_t state = 0; state < dfa->states.count; state++) {
			const struct dfa_state *at = &dfa->states.items[state];
			const uint32_t *row = row_of(dfa, state);
			const uint32_t usual = hashes[row[0]];
			const uint32_t rights =
				(uint32_t)at->rights.as_folder << 16 | at->rights.as_file;
			uint32_t hash = mix(mix(mix(1, rights), hashes[at->after_end]), usual);

			FOR_EACH_EXCEPTION(column, state)
				if (hashes[row[*column]] != usual)
					hash = mix(hash + *column, hashes[row[*column]]);
			rows->minimal.items[state] = hash;
		}
	}
	FOR_EACH(hash, &rows->minimal)
		*hash = intern(&blocks, hash, sizeof(*hash));
}

static bool widen(struct outlook *outlook, struct outlook by)
{
	const struct outlook before = *outlook;

	outlook->may |= by.may;
	outlook->must &= by.must;
	return outlook->may != before.may || outlook->must != before.must;
}

static bool spread_outlooks(struct rows *rows, const struct u32_array *starts,
			    const struct u32_array *classes)
{
	const uint32_t *minimal = rows->minimal.items;
	bool changed = false;

	for (size_t number = rows->sample.count; number-- > 0;) {
		const uint32_t state = rows->sample.items[number];
		const uint32_t *row = row_of(rows->dfa, state);
		struct outlook *outlook = &rows->outlooks[number];

		changed |= widen(outlook,
				 rows->outlooks[minimal[rows->dfa->states.items[state].after_end]]);
		changed |= widen(outlook, rows->outlooks[minimal[row[0]]]);
		FOR_EACH_EXCEPTION(column, state)
			changed |= widen(outlook, rows->outlooks[minimal[row[*column]]]);
	}
	return changed;
}

static bool is_settled(const struct rows *rows, uint32_t number, const struct u32_array *starts,
		       const struct u32_array *classes)
{
	const uint32_t state = rows->sample.items[number];
	const uint32_t *row = row_of(rows->dfa, state);

	FOR_EACH_EXCEPTION(column, state)
		if (rows->minimal.items[row[*column]] != number)
			return false;
	return rows->minimal.items[row[0]] == number;
}

/* The hooks take no shortcut when they ask for RIGHT_WAYPOINT. */
static bool are_alike(struct rights a, struct rights b)
{
	return a.as_folder == b.as_folder && !((a.as_file ^ b.as_file) & ~RIGHT_WAYPOINT);
}

static bool always_gives(const struct rows *rows, const bool *varied, uint32_t state,
			 struct rights rights)
{
	return !varied[rows->minimal.items[state]] &&
	       are_alike(rows->dfa->states.items[state].rights, rights);
}

/* Marks more of the states from which the rest of the name can change its rights. */
static bool spread_variety(const struct rows *rows, bool *varied, const struct u32_array *starts,
			   const struct u32_array *classes)
{
	bool changed = false;

	for (size_t number = rows->sample.count; number-- > 0;) {
		const uint32_t state = rows->sample.items[number];
		const struct rights rights = rows->dfa->states.items[state].rights;
		const uint32_t *row = row_of(rows->dfa, state);

		if (varied[number])
			continue;
		varied[number] = !always_gives(rows, varied, row[0], rights);
		FOR_EACH_EXCEPTION(column, state)
			varied[number] |= !always_gives(rows, varied, row[*column], rights);
		changed |= varied[number];
	}
	return changed;
}

static void find_shortcuts(struct rows *rows, struct dfa *dfa, const struct u32_array *starts,
			   const struct u32_array *classes)
{
	AUTO_FREE bool *varied = xcalloc(rows->sample.count, sizeof(*varied));
	uint32_t initials_of_class[256] = { 0 };

	for (unsigned int byte = 0; byte < 256; byte++)
		initials_of_class[dfa->byte_class[byte]] |= INITIAL_BIT(byte);
	while (dfa_spend(dfa, classes->count) && spread_variety(rows, varied, starts, classes))
		continue;
	rows->settled = xcalloc(rows->sample.count, sizeof(*rows->settled));
	rows->plain_names = xcalloc(rows->sample.count, sizeof(*rows->plain_names));
	for (uint32_t number = 0; number < rows->sample.count; number++)
		rows->settled[number] = is_settled(rows, number, starts, classes);
	for (uint32_t number = 0; number < rows->sample.count; number++) {
		const uint32_t state = rows->sample.items[number];
		const uint32_t *row = row_of(dfa, state);
		const struct rights usual = dfa->states.items[row[0]].rights;
		struct plain_names *plain = &rows->plain_names[number];

		*plain = (struct plain_names){
			always_gives(rows, varied, row[0], usual) ? UINT32_MAX : 0, usual
		};
		FOR_EACH_EXCEPTION(column, state)
			if (!always_gives(rows, varied, row[*column], usual))
				plain->initials &= ~initials_of_class[*column];
	}
}

void rows_minimise(struct rows *rows, struct dfa *dfa)
{
	AUTO_U32_ARRAY struct u32_array starts = { 0 };
	AUTO_U32_ARRAY struct u32_array classes = { 0 };

	*rows = (struct rows){ .dfa = dfa };
	if (dfa->too_large)
		return;
	list_exceptions(dfa, &starts, &classes);
	u32_array_extend(&rows->minimal, dfa->states.count);
	const uint64_t round = 4 * dfa->states.count + classes.count;
	split_by_hash(rows, &starts, &classes);
	for (size_t count = 0, before = 1; count != before && dfa_spend(dfa, round);) {
		before = count;
		count = refine(rows, &starts, &classes);
	}

	rows->outlooks = xcalloc(rows->sample.count, sizeof(*rows->outlooks));
	for (size_t number = 0; number < rows->sample.count; number++) {
		const struct rights rights = dfa->states.items[rows->sample.items[number]].rights;

		rows->outlooks[number] = (struct outlook){ rights.as_folder | rights.as_file,
							   rights.as_folder & rights.as_file };
	}
	while (dfa_spend(dfa, round) && spread_outlooks(rows, &starts, &classes))
		continue;
	find_shortcuts(rows, dfa, &starts, &classes);
}

struct cursor rows_cursor(const struct rows *rows, struct dfa_state at)
{
	const uint32_t state = rows->minimal.items[at.after_end];
	const struct outlook outlook = rows->outlooks[state];
	const struct plain_names plain = rows->plain_names[state];
	const bool inherited = are_alike(
		plain.rights, (struct rights){ at.rights.as_folder, at.rights.as_folder });

	return (struct cursor){
		.state = (uint16_t)state,
		.as_folder = at.rights.as_folder,
		.as_file = at.rights.as_file,
		.varies = (outlook.may ^ outlook.must) | (outlook.may ^ at.rights.as_folder),
		.plain_initials = inherited ? plain.initials : 0,
	};
}

void rows_write(const struct rows *rows, struct u32_array *table, struct table_header *header)
{
	const struct dfa *dfa = rows->dfa;
	const uint32_t alignment = WORDS_OF(struct cursor);
	AUTO_U32_ARRAY struct u32_array entries = { 0 };

	for (uint32_t number = 0; number < rows->sample.count; number++)
		words_push(&entries, number | (rows->settled[number] ? STATE_SETTLED : 0));
	memcpy(header->byte_class, dfa->byte_class, sizeof(header->byte_class));
	header->row_words =
		alignment + (dfa->class_count + 2 * alignment - 1) / (2 * alignment) * alignment;
	header->rows_at = u32_array_append(table, NULL, 0, alignment);
	FOR_EACH(state, &rows->sample) {
		const struct cursor end = rows_cursor(rows, dfa->states.items[*state]);
		const uint32_t at = u32_array_append(table, &end, sizeof(end), alignment);
		const uint32_t *row = row_of(dfa, *state);

		u32_array_extend(table, at + header->row_words);
		for (uint32_t column = 0; column < dfa->class_count; column++)
			table->items[at + alignment + column / 2] |=
				entries.items[rows->minimal.items[row[column]]]
				<< (column % 2 * 16);
	}
}

void rows_done(struct rows *rows)
{
	u32_array_done(&rows->minimal);
	u32_array_done(&rows->sample);
	free(rows->outlooks);
	free(rows->plain_names);
	free(rows->settled);
}
