/*
 * Names are arbitrary bytes. One escape, \xNN, makes them safe in every output; a backslash is
 * itself escaped only where it would be read as the start of one. All results are the caller's.
 */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* Escapes NUL and whatever is not UTF-8. */
NEVER_NULL char *text_escape(const char *bytes, size_t length);
/* Also escapes control characters, line breaks and marks that reorder or hide text. */
NEVER_NULL char *text_for_terminal(const char *bytes);
/* Undoes either. NULL if the result would hold a NUL. */
char *text_unescape(const char *text);
/* One shell word that is also safe on a terminal. */
NEVER_NULL char *text_for_shell(const char *bytes);

bool text_equal(const char *a, const char *b);
/* What follows `prefix` in `text`, or NULL. */
const char *text_after(const char *text, const char *prefix);
/* "" or "/rest" if `path` is `folder` or lies beneath it, otherwise NULL. */
const char *path_beneath(const char *path, const char *folder);
/* The inverse: `folder` with such a rest. */
NEVER_NULL char *path_graft(const char *folder, const char *rest);
/* `path` with `home` written as ~. */
NEVER_NULL char *path_abbreviate(const char *path, const char *home);
