/*
 * The literal part of the rules, as a tree of names. Each place knows its rights and the automaton
 * state beneath it. Once the host's tree is built, places never change and are freely shared.
 */
#pragma once

#include "table/dfa.h"

struct place;

struct child {
	const char *name;
	size_t length;
	struct place *place;
};

struct place {
	ARRAY(struct child) children; /* sorted by name */
	struct dfa_state at;
	bool written; /* `cursor` is valid */
	struct cursor cursor;
};

struct forest {
	struct dfa *dfa;
	ARRAY(struct place *) places;
	ARRAY(char *) names;
};

struct place *place_new(struct forest *forest, struct dfa_state at);
/* The forest keeps a copy of the name. place_sort() must follow the last one. */
void place_add_child(struct forest *forest, struct place *parent, const char *name, size_t length,
		     struct place *child);
void place_sort(struct place *place);
/* The place at an absolute path beneath `root`, whether or not a rule names it. */
struct place *place_at(struct forest *forest, struct place *root, const char *path);
struct place *place_blend(struct forest *forest, enum blend blend, struct place *a,
			  struct place *b);
/* A tree like `root`, in which `path` and all beneath it also have the rights of `added`. */
struct place *place_graft(struct forest *forest, struct place *root, const char *path,
			  struct place *added);
void forest_done(struct forest *forest);
