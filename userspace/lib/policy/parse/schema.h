/* Walks a document along tables of keys. parse.c holds the tables. */
#pragma once

#include "policy/parse/document.h"
#include "policy/parse/parse.h"

struct parser {
	const struct document *document;
	const struct key *top;
	struct policy_file *file;
	struct entry *entry; /* the latest */
	size_t patterns;
	struct error *error;
};

struct key;
typedef int value_parser(struct parser *parser, const struct key *key, const struct node *value);

/* A table of these ends with an empty one. */
struct key {
	const char *name;
	value_parser *parse;
	const struct key *keys; /* for parse_mapping() */
	value_parser *item;     /* for parse_list() */
	enum list list;
	enum rule_kind kind;
};

#define refuse(parser, ...) fail_at((parser)->error, (parser)->document, __VA_ARGS__)

/* A missing value counts as an empty mapping. */
int parse_mapping(struct parser *parser, const struct key *key, const struct node *value);
/* A missing value counts as an empty list, and any other single value as a list of one. */
int parse_list(struct parser *parser, const struct key *key, const struct node *value);
/* Refuses anything but one value on one line, and what YAML or an editor has mangled. */
int expect_word(struct parser *parser, const struct key *key, const struct node *value);
/* Like blame(), with the node's place. */
int blame_node(struct parser *parser, const struct node *node, int result);

bool node_is_missing(const struct node *node);
/* The value under this key of a mapping, or NULL. */
const struct node *node_member(const struct node *map, const char *key);
