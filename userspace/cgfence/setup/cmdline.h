/* Reads and edits a kernel command line where it stands in a file, and keeps every other byte. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

enum cmdline_syntax {
	CMDLINE_PLAIN, /* as the kernel gets it */
	CMDLINE_FILE,  /* /etc/kernel/cmdline: several lines, with comments */
	CMDLINE_ENTRY, /* the `options` lines of a boot loader entry */
};

/* The value that the kernel would take, which is the last, or NULL. The caller frees it. */
char *cmdline_get(const char *text, enum cmdline_syntax syntax, const char *name);
/* The text with that value replaced or added, or with the word removed if `value` is NULL. */
NEVER_NULL char *cmdline_set(const char *text, enum cmdline_syntax syntax, const char *name,
			     const char *value);
/* A word that is added after an open quote would become part of another. */
bool cmdline_has_open_quote(const char *text, enum cmdline_syntax syntax);
