/* The minimal automaton, in which equal futures mean equal states, and its rows in the table. */
#pragma once

#include "table/dfa.h"

/* The rights that some name read from a state can have, and those that every one has. */
struct outlook {
	uint16_t may, must;
};

/* The names that a state decides by their first byte, all alike. */
struct plain_names {
	uint32_t initials;
	struct rights rights;
};

struct rows {
	const struct dfa *dfa;
	struct u32_array minimal; /* for each of the automaton's states */
	struct u32_array sample;  /* for each minimal state, one that it stands for */
	struct outlook *outlooks;
	struct plain_names *plain_names;
	bool *settled;
};

#define AUTO_ROWS AUTO(rows_done)

/* Gives up, with dfa->too_large set, past the cap on work. */
void rows_minimise(struct rows *rows, struct dfa *dfa);
/* The cursor of a path that is off the trie. */
struct cursor rows_cursor(const struct rows *rows, struct dfa_state at);
void rows_write(const struct rows *rows, struct u32_array *table, struct table_header *header);
void rows_done(struct rows *rows);
