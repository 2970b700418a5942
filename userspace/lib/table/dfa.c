#include "table/dfa.h"

#define BLEND_MARK 0x80000000U

#define KEY_BYTES_MAX (32 << 20)

enum {
	CLASS_OTHER,
	CLASS_CONTINUATION,
	CLASS_FIRST_LITERAL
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

/* Both parts have lower numbers, so their rows are known. */
static struct dfa_state expand_blend(struct dfa *dfa, enum blend blend, uint32_t a, uint32_t b,
				     uint32_t *row)
{
	const struct dfa_state first = dfa->states.items[a], second = dfa->states.items[b];
	const uint32_t *left = dfa->next.items + (size_t)a * dfa->class_count;
	const uint32_t *right = dfa->next.items + (size_t)b * dfa->class_count;

	for (size_t column = 0; column < dfa->class_count; column++) {
		const bool as_first =
			column && left[column] == left[0] && right[column] == right[0];

		row[column] = as_first ? row[0] : blend_of(dfa, blend, left[column], right[column]);
	}
	return (struct dfa_state){ blend_of(dfa, blend, first.after_end, second.after_end),
				   rights_blend(blend, first.rights, second.rights) };
}

/* Where a set leads by a byte that it does not name, and by the end of the name. */
struct defaults {
	uint32_t other;
	struct dfa_state end;
};

struct scratch {
	struct u32_array set, next, bytes;
	struct interner default_parts;
	ARRAY(struct defaults) defaults;
};

static uint32_t state_after(struct dfa *dfa, struct scratch *scratch, uint8_t byte)
{
	nfa_step(dfa->nfa, &scratch->set, byte, &scratch->next);
	return state_of_key(dfa, scratch->next.items, scratch->next.count);
}

/* Most sets are part of the way through a literal name, and differ in nothing else. */
static struct defaults find_defaults(struct dfa *dfa, struct scratch *scratch)
{
	struct u32_array *next = &scratch->next;

	nfa_default_part(dfa->nfa, &scratch->set, next);
	const uint32_t known =
		intern(&scratch->default_parts, next->items, next->count * sizeof(*next->items));
	if (known < scratch->defaults.count)
		return scratch->defaults.items[known];

	struct defaults found = { .other = state_after(dfa, scratch, NFA_OTHER_BYTE) };
	nfa_end_name(dfa->nfa, &scratch->set, next);
	found.end.rights = nfa_settle(dfa->nfa, next);
	nfa_forget_idle(dfa->nfa, next);
	found.end.after_end = state_of_key(dfa, next->items, next->count);
	ARRAY_PUSH(&scratch->defaults, found);
	return found;
}

static struct dfa_state expand_set(struct dfa *dfa, struct scratch *scratch, uint32_t *row)
{
	const struct defaults defaults = find_defaults(dfa, scratch);
	const uint32_t other = defaults.other;
	bool continuations;

	for (uint32_t column = 0; column < dfa->class_count; column++)
		row[column] = other;
	nfa_special_bytes(dfa->nfa, &scratch->set, &scratch->bytes, &continuations);
	for (unsigned int byte = 0x80; continuations && is_continuation_byte(byte); byte++)
		if (dfa->nfa->is_literal[byte] || row[CLASS_CONTINUATION] == other)
			row[dfa->byte_class[byte]] = state_after(dfa, scratch, (uint8_t)byte);
	FOR_EACH(byte, &scratch->bytes)
		row[dfa->byte_class[*byte]] = state_after(dfa, scratch, (uint8_t)*byte);
	return defaults.end;
}

static uint32_t complete(struct dfa *dfa, uint32_t result)
{
	struct scratch scratch = { 0 };
	uint32_t row[256] = { 0 };

	while (dfa->states.count < dfa->keys.keys.count && dfa_spend(dfa, dfa->class_count)) {
		size_t size;
		const uint32_t *key = interned_key(&dfa->keys, (uint32_t)dfa->states.count, &size);
		struct dfa_state state;

		if (size && (key[0] & BLEND_MARK)) {
			state = expand_blend(dfa, key[0] & ~BLEND_MARK, key[1], key[2], row);
		} else {
			scratch.set.count = 0;
			u32_array_append(&scratch.set, key, size, 1);
			state = expand_set(dfa, &scratch, row);
		}
		ARRAY_PUSH(&dfa->states, state);
		u32_array_append(&dfa->next, row, dfa->class_count * sizeof(*row), 1);
	}
	u32_array_done(&scratch.set);
	u32_array_done(&scratch.next);
	u32_array_done(&scratch.bytes);
	interner_done(&scratch.default_parts);
	free(scratch.defaults.items);
	return dfa->too_large ? DFA_NOTHING : result;
}

/* NUL and the slash are never literal, so there are at most 256 classes. */
void dfa_init(struct dfa *dfa, struct nfa *nfa, size_t state_limit)
{
	*dfa = (struct dfa){ .nfa = nfa,
			     .state_limit = state_limit,
			     .class_count = CLASS_FIRST_LITERAL };
	for (unsigned int byte = 0; byte < 256; byte++) {
		if (nfa->is_literal[byte])
			dfa->byte_class[byte] = (uint8_t)dfa->class_count++;
		else
			dfa->byte_class[byte] =
				is_continuation_byte(byte) ? CLASS_CONTINUATION : CLASS_OTHER;
	}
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
		state = dfa->next.items[state * dfa->class_count +
					dfa->byte_class[(uint8_t)name[i]]];
	return dfa->states.items[state];
}

void dfa_done(struct dfa *dfa)
{
	interner_done(&dfa->keys);
	free(dfa->states.items);
	u32_array_done(&dfa->next);
}
