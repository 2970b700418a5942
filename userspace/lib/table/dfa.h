/* The deterministic automaton: made from the NFA's sets on demand, then minimised. */
#pragma once

#include "base/intern.h"
#include "table/nfa.h"

/* About a second, in nodes visited. The daemon compiles what any user sends it. */
#define WORK_MAX 150000000

/* The state in which no rule can match any more. */
#define DFA_NOTHING 0

struct dfa_state {
	uint32_t after_end;
	struct rights rights; /* of a name that ends here */
};

struct dfa_edge {
	uint16_t column; /* a class of bytes */
	uint16_t to;
};

struct dfa_row {
	struct dfa_state end;
	uint32_t otherwise;            /* the next state for a class without an edge */
	uint32_t first_edge, end_edge; /* its edges are in the order of their classes */
};

struct dfa {
	struct nfa *nfa;
	uint8_t byte_class[256];
	uint32_t class_count;
	/*
	 * A state's key is its NFA set; or a marked state with such a key, and further nodes; or a
	 * marked enum blend and two states.
	 */
	struct interner keys;
	ARRAY(struct dfa_row) rows; /* of the states whose transitions are known */
	ARRAY(struct dfa_edge) edges;
	struct dfa_scratch *scratch;
	size_t state_limit;
	bool too_large; /* once set, all answers are DFA_NOTHING */
};

#define FOR_EACH_EDGE(edge, dfa, row)                                                              \
	for (const struct dfa_edge *edge = (dfa)->edges.items + (row)->first_edge,                 \
				   *end_ = (dfa)->edges.items + (row)->end_edge;                   \
	     edge < end_; edge++)

/* The NFA must be complete. */
void dfa_init(struct dfa *dfa, struct nfa *nfa, size_t state_limit);
/* Both leave the automaton complete: every state reachable from the result has its transitions. */
uint32_t dfa_state_of(struct dfa *dfa, const struct u32_array *set);
uint32_t dfa_blend(struct dfa *dfa, enum blend blend, uint32_t a, uint32_t b);
uint32_t dfa_next(const struct dfa *dfa, uint32_t state, uint32_t column);
struct dfa_state dfa_read_name(const struct dfa *dfa, uint32_t state, const char *name,
			       size_t length);
/* Counts work towards the cap, and returns whether to go on. */
bool dfa_spend(struct dfa *dfa, uint64_t work);
void dfa_done(struct dfa *dfa);
