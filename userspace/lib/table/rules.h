/* From path rules to the host's tree of places and the automaton behind it. */
#pragma once

#include "rules/layers.h"
#include "table/places.h"

struct rule_tree {
	struct nfa nfa;
	struct dfa dfa;
	struct forest forest;
	uint16_t exec_need;
	struct place *root;
	struct place *abstract; /* its children are the names of abstract sockets */
};

#define AUTO_RULE_TREE AUTO(rule_tree_done)

/* The tree must not move afterwards. It is worthless if dfa.too_large is set. */
void rule_tree_build(struct rule_tree *tree, const struct layers *layers, size_t state_limit,
		     uint64_t work_so_far);
void rule_tree_done(struct rule_tree *tree);
