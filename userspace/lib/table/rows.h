/* The minimal automaton, in which equal futures mean equal states. */
#pragma once

#include "table/dfa.h"

/* The rights that some name read from a state can have, and those that every one has. */
struct outlook {
	uint16_t may, must;
};

struct rows {
	const struct dfa *dfa;
	enum row_kind kind;
	struct u32_array minimal; /* for each of the automaton's states */
	/* These are by minimal state. */
	struct u32_array sample;  /* one that it stands for */
	struct u32_array entries; /* its number, perhaps with STATE_SETTLED */
	struct outlook *outlooks;
	uint16_t *varied; /* the rights that the rest of the name can change */
	uint32_t initials_of_class[256];
};

#define AUTO_ROWS AUTO(rows_done)

/* Gives up, with dfa->too_large set, past the cap on work. */
void rows_minimise(struct rows *rows, struct dfa *dfa, enum row_kind kind);
/* The cursor of a path that is off the trie. */
struct cursor rows_cursor(const struct rows *rows, struct dfa_state at);
/* Notes that entries with these INITIAL_BIT()s may differ from the folder in these rights. */
void rows_heed_initials(struct cursor *folder, uint32_t initials, uint32_t differences);
void rows_done(struct rows *rows);
