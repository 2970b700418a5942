/* Parsing a ceiling's source. */
#pragma once

#include "bundle/ceiling_source.h"
#include "policy/parse/schema.h"

/* `file` needs policy_file_done() after a failure too. */
int ceiling_source_parse(const json_t *source, struct policy_file *file, struct error *error);
/* The same for a part of a document. */
int ceiling_node_parse(const struct document *document, const struct node *node, bool trial,
		       struct policy_file *file, struct error *error);
