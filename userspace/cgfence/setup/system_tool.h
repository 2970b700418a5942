/* The machine's own tools. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/* Its path in the system's folders beneath `root`, or NULL. The caller frees it. */
char *system_tool_find(const char *root, const char *name);
/*
 * `words` ends with NULL, and starts with a path. Appends the standard output to `output`.
 * Unless it exits 0, the error quotes the end of what it said.
 */
int system_tool_run(char *const *words, struct buffer *output, struct error *error);
