/* One YAML document as a tree of bounded size and depth, with the place of every node. */
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

#define FALSE_SPACE_ADVICE "there is a no-break space here; type an ordinary one"

enum node_type {
	NODE_TEXT,
	NODE_LIST,
	NODE_MAP,
};

struct node {
	enum node_type type;
	size_t line, column; /* from 1 */
	char *text;
	bool unquoted;
	bool spans_lines;
	ARRAY(struct node *)
	children;              /* of a map: key, value, key, value; an alias shares a node */
	size_t weight, height; /* with aliases written out */
};

struct document {
	const char *path;
	const struct node *root;
	ARRAY(struct node *) nodes;
};

#define AUTO_DOCUMENT AUTO(document_done)

/* `path` names the text in errors and must outlive the document. Keys are text and unique. */
int document_parse(const char *path, const struct buffer *bytes, struct document *document,
		   struct error *error);
void document_done(struct document *document);

/* Fails with "FILE:LINE:COLUMN: ...". `where` has a `line` and a `column`. */
#define fail_at(error, document, where, format, ...)                                               \
	fail(error, -EINVAL, "%s:%zu:%zu: " format, (document)->path, (where)->line,               \
	     (where)->column, ##__VA_ARGS__)
