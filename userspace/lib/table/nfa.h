/*
 * Path rules as a nondeterministic automaton over bytes and END_OF_NAME. Its state is a sorted set
 * of node numbers. Rules of one kind with the same exceptions form a group, and a set remembers
 * only that a group has matched, not which rule: that keeps the deterministic automaton small.
 */
#pragma once

#include <stdbool.h>

#include "base/u32_array.h"
#include "table/rights.h"

enum nfa_role {
	NFA_RULE,
	NFA_EXCEPTION,
	NFA_ROLE_COUNT,
};

enum nfa_loop {
	LOOP_NONE,
	LOOP_CHARACTER, /* UTF-8 continuation bytes */
	LOOP_NAME,
	LOOP_EVERYTHING,
};

enum nfa_veto {
	VETO_MATCH = 1 << 0,
	VETO_SPAN = 1 << 1,
};

/* Node 0 stands for "none". */
struct nfa_node {
	uint32_t group;
	uint32_t first_child, next_sibling; /* children by a literal byte */
	uint32_t after_any, after_end;
	uint32_t star, stars; /* entered without reading anything */
	uint32_t each_name;   /* of a `stars` node: entered at the start of every name */
	uint8_t byte;
	uint8_t role, loop;
	bool accepts;      /* a pattern ends if the name ends here */
	uint8_t overruled; /* what of its group does not happen if the name ends here */
	bool may_stop;     /* a `stars` node that leaves names out */
	bool continues;    /* some pattern through here has further names */
};

struct nfa_group {
	uint16_t right;
	bool files_only, has_exceptions;
	bool leaves_out;   /* then all its patterns leave the same names out */
	uint8_t overruled; /* scratch */
	/* Nodes that only state a fact. */
	uint32_t matched;    /* a rule matched this name or a folder above */
	uint32_t excepted;   /* an exception did */
	uint32_t on_the_way; /* a rule matched this name and goes on */
	uint32_t certain;    /* a rule will match this name, however it ends */
	uint8_t seen;        /* scratch */
};

struct nfa {
	ARRAY(struct nfa_node) nodes;
	ARRAY(struct nfa_group) groups;
	bool is_literal[256];
	uint64_t work; /* nodes visited so far */
};

uint32_t nfa_add_group(struct nfa *nfa, uint16_t right, bool files_only, bool has_exceptions);
uint32_t nfa_add_start(struct nfa *nfa, uint32_t group, enum nfa_role role);
/* `pattern` is the part of a pattern from its first name with a wildcard on, with the slash. */
void nfa_add_pattern(struct nfa *nfa, uint32_t start, const char *pattern);

void nfa_enter(const struct nfa *nfa, struct u32_array *set, uint32_t node);
/* `byte` may be NFA_OTHER_BYTE: one that no pattern names and that starts a character. */
#define NFA_OTHER_BYTE 0
void nfa_step(struct nfa *nfa, const struct u32_array *from, uint8_t byte, struct u32_array *ret);
/* Ends a name, but leaves the set for the caller to add to before nfa_settle(). */
void nfa_end_name(struct nfa *nfa, const struct u32_array *from, struct u32_array *ret);
/* Returns the rights of the name just ended, and leaves the set for the names beneath it. */
struct rights nfa_settle(struct nfa *nfa, struct u32_array *set);
/* Drops exceptions that have no rule left to narrow. Nothing may be entered afterwards. */
void nfa_forget_idle(struct nfa *nfa, struct u32_array *set);
/* The part of a set that decides what follows NFA_OTHER_BYTE, or the end of the name. */
void nfa_default_part(const struct nfa *nfa, const struct u32_array *set, struct u32_array *ret);
/* Whether a node can only read literal bytes, and so is not in that part. */
bool nfa_is_literal(const struct nfa *nfa, uint32_t node);
/* Whether entering the node makes a match certain, which only nfa_step() takes account of. */
bool nfa_makes_certain(const struct nfa *nfa, uint32_t node);
/* Where the set's nodes lead by literal bytes: each is a byte over a node, in order. */
#define NFA_MOVE_NODE_BITS 24
void nfa_literal_moves(const struct nfa *nfa, const struct u32_array *set, struct u32_array *ret);
/* Whether the set treats continuation bytes unlike NFA_OTHER_BYTE. */
bool nfa_reads_characters(const struct nfa *nfa, const struct u32_array *set);
void nfa_sort(struct u32_array *set);
void nfa_done(struct nfa *nfa);

static inline bool is_continuation_byte(unsigned int byte)
{
	return (byte & 0xc0) == 0x80;
}
