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

struct dfa {
	struct nfa *nfa;
	uint8_t byte_class[256];
	uint32_t class_count;
	/* A state's key is its NFA set, or a marked enum blend and two states. */
	struct interner keys;
	ARRAY(struct dfa_state) states; /* those whose transitions are known */
	struct u32_array next;          /* state * class_count + class */
	size_t state_limit;
	bool too_large; /* once set, all answers are DFA_NOTHING */
};

/* The NFA must be complete. */
void dfa_init(struct dfa *dfa, struct nfa *nfa, size_t state_limit);
/* Both leave the automaton complete: every state reachable from the result has its transitions. */
uint32_t dfa_state_of(struct dfa *dfa, const struct u32_array *set);
uint32_t dfa_blend(struct dfa *dfa, enum blend blend, uint32_t a, uint32_t b);
struct dfa_state dfa_read_name(const struct dfa *dfa, uint32_t state, const char *name,
			       size_t length);
/* Counts work towards the cap, and returns whether to go on. */
bool dfa_spend(struct dfa *dfa, uint64_t work);
void dfa_done(struct dfa *dfa);
