#include "table/dfa.h"

#include "cgfence/limits.h"

#define BLEND_MARK 0x80000000U
#define BASE_MARK 0x40000000U

#define KEY_BYTES_MAX (32 << 20)

enum {
	CLASS_OTHER,
	CLASS_CONTINUATION,
	CLASS_FIRST_LITERAL
};

_Static_assert(LIMIT_PATTERN_STATES <= UINT16_MAX, "an edge holds a state");
/* add_starts() spends 100 for each byte of a pattern, and that makes at most two nodes. */
_Static_assert(WORK_MAX / 50 + LIMIT_TABLE_BYTES / 4 < 1 << NFA_MOVE_NODE_BITS,
	       "a move holds a node");

struct dfa_scratch {
	struct u32_array set, next, moves, entered, key;
	/* Where a set leads by a byte that it does not name, and by the end of the name. */
	struct interner default_parts;
	ARRAY(struct dfa_row) defaults;
};

bool dfa_spend(struct dfa *dfa, uint64_t work)
{
	dfa->nfa->work += work;
	dfa->too_large |= dfa->nfa->work > WORK_MAX;
	return !dfa->too_large;
}

static uint32_t state_of_key(struct dfa *dfa, const uint32_t *key, size_t count)
{
	dfa->too_large |=
		dfa->keys.keys.count >= dfa->state_limit || dfa->keys.bytes.length > KEY_BYTES_MAX;
	return dfa_spend(dfa, count + 1) ? intern(&dfa->keys, key, count * sizeof(*key))
					 : DFA_NOTHING;
}

static uint32_t blend_of(struct dfa *dfa, enum blend blend, uint32_t a, uint32_t b)
{
	const uint32_t low = a < b ? a : b, high = a < b ? b : a;

	if (low == high || (blend == BLEND_NAMES && low == DFA_NOTHING))
		return high;
	return state_of_key(dfa, (uint32_t[]){ BLEND_MARK | blend, low, high }, 3);
}

uint32_t dfa_next(const struct dfa *dfa, uint32_t state, uint32_t column)
{
	const struct dfa_row *row = &dfa->rows.items[state];

	FOR_EACH_EDGE(edge, dfa, row)
	if (edge->column == column)
		return edge->to;
	return row->otherwise;
}

/* To the row that is being made, in place of an edge that it has for that class. */
static void set_edge(struct dfa *dfa, const struct dfa_row *row, uint32_t column, uint32_t to)
{
	size_t at = dfa->edges.count;

	while (at > row->first_edge && dfa->edges.items[at - 1].column >= column)
		at--;
	if (at == dfa->edges.count || dfa->edges.items[at].column != column) {
		ARRAY_ADD(&dfa->edges);
		for (size_t i = dfa->edges.count - 1; i > at; i--)
			dfa->edges.items[i] = dfa->edges.items[i - 1];
	}
	dfa->edges.items[at] = (struct dfa_edge){ (uint16_t)column, (uint16_t)to };
}

/* Both parts have lower numbers, so their rows are known. */
static void expand_blend(struct dfa *dfa, enum blend blend, const uint32_t parts[2],
			 struct dfa_row *row)
{
	const struct dfa_row *a = &dfa->rows.items[parts[0]], *b = &dfa->rows.items[parts[1]];

	row->otherwise = blend_of(dfa, blend, a->otherwise, b->otherwise);
	for (uint32_t left = a->first_edge, right = b->first_edge;
	     left < a->end_edge || right < b->end_edge;) {
		const struct dfa_edge *edges = dfa->edges.items;
		const uint32_t in_a = left < a->end_edge ? edges[left].column : UINT32_MAX;
		const uint32_t in_b = right < b->end_edge ? edges[right].column : UINT32_MAX;
		const uint32_t first = in_a <= in_b ? edges[left++].to : a->otherwise;
		const uint32_t second = in_b <= in_a ? edges[right++].to : b->otherwise;

		set_edge(dfa, row, in_a < in_b ? in_a : in_b, blend_of(dfa, blend, first, second));
	}
	row->end = (struct dfa_state){ blend_of(dfa, blend, a->end.after_end, b->end.after_end),
				       rights_blend(blend, a->end.rights, b->end.rights) };
}

static void add_words(struct u32_array *to, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		words_push(to, words[i]);
}

static struct u32_array key_of(const struct dfa *dfa, uint32_t state)
{
	size_t size;
	uint32_t *words = (uint32_t *)interned_key(&dfa->keys, state, &size);

	return (struct u32_array){ words, size / sizeof(*words), 0 };
}

static bool has_base(struct u32_array key)
{
	return key.count && (key.items[0] & BASE_MARK);
}

/* Puts the state's whole set in the scratch. */
static void spell_out(struct dfa *dfa, uint32_t state)
{
	const struct u32_array key = key_of(dfa, state);
	const struct u32_array base = has_base(key) ? key_of(dfa, key.items[0] & ~BASE_MARK) : key;
	struct u32_array *set = &dfa->scratch->set;

	set->count = 0;
	add_words(set, base.items, base.count);
	if (has_base(key)) {
		add_words(set, key.items + 1, key.count - 1);
		nfa_sort(set);
	}
	dfa_spend(dfa, set->count);
}

/* Of the set in the scratch. */
static uint32_t state_after(struct dfa *dfa, uint8_t byte)
{
	struct dfa_scratch *scratch = dfa->scratch;

	nfa_step(dfa->nfa, &scratch->set, byte, &scratch->next);
	return state_of_key(dfa, scratch->next.items, scratch->next.count);
}

/* Most states are part of the way through a literal name, and differ from another in no more. */
static uint32_t state_with(struct dfa *dfa, uint32_t state, struct u32_array *nodes)
{
	const struct u32_array known = key_of(dfa, state);
	struct u32_array *key = &dfa->scratch->key;

	if (has_base(known))
		add_words(nodes, known.items + 1, known.count - 1);
	nfa_sort(nodes);
	key->count = 0;
	words_push(key, has_base(known) ? known.items[0] : BASE_MARK | state);
	add_words(key, nodes->items, nodes->count);
	return state_of_key(dfa, key->items, key->count);
}

static uint32_t next_so_far(const struct dfa *dfa, const struct dfa_row *row, uint32_t column)
{
	for (size_t at = dfa->edges.count; at > row->first_edge; at--)
		if (dfa->edges.items[at - 1].column <= column)
			return dfa->edges.items[at - 1].column == column
				       ? dfa->edges.items[at - 1].to
				       : row->otherwise;
	return row->otherwise;
}

/* Adds to the state's row where the moves in the scratch lead. */
static void add_moves(struct dfa *dfa, uint32_t state, const struct dfa_row *row)
{
	const struct u32_array *moves = &dfa->scratch->moves;
	struct u32_array *entered = &dfa->scratch->entered;

	for (size_t at = 0; at < moves->count;) {
		const uint8_t byte = (uint8_t)(moves->items[at] >> NFA_MOVE_NODE_BITS);
		const uint32_t column = dfa->byte_class[byte];
		bool is_certain = false;

		entered->count = 0;
		for (; at < moves->count && moves->items[at] >> NFA_MOVE_NODE_BITS == byte; at++)
			nfa_enter(dfa->nfa, entered,
				  moves->items[at] & ((1U << NFA_MOVE_NODE_BITS) - 1));
		FOR_EACH(node, entered)
			is_certain |= nfa_makes_certain(dfa->nfa, *node);
		if (is_certain)
			spell_out(dfa, state);
		set_edge(dfa, row, column,
			 is_certain ? state_after(dfa, byte)
				    : state_with(dfa, next_so_far(dfa, row, column), entered));
	}
}

static struct dfa_row find_defaults(struct dfa *dfa)
{
	struct dfa_scratch *scratch = dfa->scratch;
	struct u32_array *next = &scratch->next;

	nfa_default_part(dfa->nfa, &scratch->set, next);
	const uint32_t known =
		intern(&scratch->default_parts, next->items, next->count * sizeof(*next->items));
	if (known < scratch->defaults.count)
		return scratch->defaults.items[known];

	struct dfa_row found = { .otherwise = state_after(dfa, NFA_OTHER_BYTE) };
	nfa_end_name(dfa->nfa, &scratch->set, next);
	found.end.rights = nfa_settle(dfa->nfa, next);
	nfa_forget_idle(dfa->nfa, next);
	found.end.after_end = state_of_key(dfa, next->items, next->count);
	ARRAY_PUSH(&scratch->defaults, found);
	return found;
}

static void expand_set(struct dfa *dfa, uint32_t state, struct dfa_row *row)
{
	struct dfa_scratch *scratch = dfa->scratch;

	spell_out(dfa, state);
	const struct dfa_row defaults = find_defaults(dfa);
	row->otherwise = defaults.otherwise;
	row->end = defaults.end;
	if (nfa_reads_characters(dfa->nfa, &scratch->set))
		for (unsigned int byte = 0x80; is_continuation_byte(byte); byte++)
			if (next_so_far(dfa, row, dfa->byte_class[byte]) == row->otherwise)
				set_edge(dfa, row, dfa->byte_class[byte],
					 state_after(dfa, (uint8_t)byte));
	nfa_literal_moves(dfa->nfa, &scratch->set, &scratch->moves);
	add_moves(dfa, state, row);
}

/* Its base has a lower number. Literal nodes leave that row as it is, but for their own bytes. */
static bool expand_from_base(struct dfa *dfa, uint32_t state, struct dfa_row *row)
{
	const struct u32_array key = key_of(dfa, state);

	if (!has_base(key))
		return false;
	const struct u32_array nodes = { key.items + 1, key.count - 1, 0 };
	FOR_EACH(node, &nodes)
		if (!nfa_is_literal(dfa->nfa, *node))
			return false;
	const struct dfa_row *base = &dfa->rows.items[key.items[0] & ~BASE_MARK];
	row->otherwise = base->otherwise;
	row->end = base->end;
	for (uint32_t at = base->first_edge; at < base->end_edge; at++) {
		const struct dfa_edge edge = dfa->edges.items[at];

		ARRAY_PUSH(&dfa->edges, edge);
	}
	nfa_literal_moves(dfa->nfa, &nodes, &dfa->scratch->moves);
	add_moves(dfa, state, row);
	return true;
}

static uint32_t complete(struct dfa *dfa, uint32_t result)
{
	while (dfa->rows.count < dfa->keys.keys.count && !dfa->too_large) {
		const uint32_t state = (uint32_t)dfa->rows.count;
		const struct u32_array key = key_of(dfa, state);
		struct dfa_row row = { .first_edge = (uint32_t)dfa->edges.count };

		if (key.count && (key.items[0] & BLEND_MARK))
			expand_blend(dfa, key.items[0] & ~BLEND_MARK, key.items + 1, &row);
		else if (!expand_from_base(dfa, state, &row))
			expand_set(dfa, state, &row);
		row.end_edge = (uint32_t)dfa->edges.count;
		ARRAY_PUSH(&dfa->rows, row);
		dfa_spend(dfa, dfa->class_count + 4 * (row.end_edge - row.first_edge));
	}
	return dfa->too_large ? DFA_NOTHING : result;
}

/* NUL and the slash are never literal, so there are at most 256 classes. */
void dfa_init(struct dfa *dfa, struct nfa *nfa, size_t state_limit)
{
	*dfa = (struct dfa){ .nfa = nfa,
			     .scratch = xcalloc(1, sizeof(*dfa->scratch)),
			     .state_limit = state_limit,
			     .class_count = CLASS_FIRST_LITERAL };
	for (unsigned int byte = 0; byte < 256; byte++) {
		if (nfa->is_literal[byte])
			dfa->byte_class[byte] = (uint8_t)dfa->class_count++;
		else
			dfa->byte_class[byte] =
				is_continuation_byte(byte) ? CLASS_CONTINUATION : CLASS_OTHER;
	}
	/* So that `edges.items` is never NULL. */
	ARRAY_ADD(&dfa->edges);
	complete(dfa, state_of_key(dfa, NULL, 0));
}

uint32_t dfa_state_of(struct dfa *dfa, const struct u32_array *set)
{
	AUTO_U32_ARRAY struct u32_array key = { 0 };

	u32_array_append(&key, set->items, set->count * sizeof(*set->items), 1);
	nfa_forget_idle(dfa->nfa, &key);
	return complete(dfa, state_of_key(dfa, key.items, key.count));
}

uint32_t dfa_blend(struct dfa *dfa, enum blend blend, uint32_t a, uint32_t b)
{
	return complete(dfa, blend_of(dfa, blend, a, b));
}

struct dfa_state dfa_read_name(const struct dfa *dfa, uint32_t state, const char *name,
			       size_t length)
{
	if (dfa->too_large)
		return (struct dfa_state){ DFA_NOTHING, { 0, 0 } };
	for (size_t i = 0; i < length; i++)
		state = dfa_next(dfa, state, dfa->byte_class[(uint8_t)name[i]]);
	return dfa->rows.items[state].end;
}

void dfa_done(struct dfa *dfa)
{
	struct dfa_scratch *scratch = dfa->scratch;

	u32_array_done(&scratch->set);
	u32_array_done(&scratch->next);
	u32_array_done(&scratch->moves);
	u32_array_done(&scratch->entered);
	u32_array_done(&scratch->key);
	interner_done(&scratch->default_parts);
	free(scratch->defaults.items);
	free(scratch);
	interner_done(&dfa->keys);
	free(dfa->rows.items);
	free(dfa->edges.items);
}
