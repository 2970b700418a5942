/* Turns libyaml's complaints into a place and a fix. */
#pragma once

#include <yaml.h>

#include "policy/parse/document.h"

/* UTF-16 is recognised with or without a byte order mark. */
yaml_encoding_t syntax_encoding(const struct buffer *bytes);
int syntax_error(const struct document *document, const struct buffer *bytes,
		 const yaml_parser_t *parser, struct error *error);
