/* A part of a document as a document of its own. */
#pragma once

#include "policy/parse/document.h"

/* Each value stays on its line, counted from `first_line`. The caller frees the result. */
NEVER_NULL char *excerpt_of(const struct node *node, size_t first_line);
