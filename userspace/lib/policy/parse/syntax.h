/* Turns libyaml's complaints into a place and a fix. */
#pragma once

#include <yaml.h>

#include "policy/parse/document.h"

#define UTF8_MARK "\xef\xbb\xbf"

/* UTF-16 is recognised with or without a byte order mark. */
yaml_encoding_t syntax_encoding(const struct buffer *bytes);
/* Also drops a byte order mark. Text that does not convert is left for its parser to refuse. */
void text_make_utf8(struct buffer *text);
bool text_starts_with_curly_quote(const char *text);
int syntax_error(const struct document *document, const struct buffer *bytes,
		 const yaml_parser_t *parser, struct error *error);
