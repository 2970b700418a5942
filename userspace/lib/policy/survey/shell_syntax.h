/*
 * Splits shell text into simple commands. It knows quotes, substitutions, comments, redirections,
 * here-documents and `case`, takes every branch once, and accepts anything.
 */
#pragma once

#include "base/strlist.h"

/* Stands in a word for a part whose value is not known. */
#define SHELL_UNKNOWN "\x01"
#define SHELL_WORD_BYTES 16384
#define SHELL_WORDS 256

struct shell_listener {
	void *context;
	/* The value, or NULL. `name` may be "~" or "~user". The caller frees it. */
	char *(*variable)(void *context, const char *name);
	/* `input` is the file after <, or NULL. Returns what it prints, if that is known. */
	char *(*command)(void *context, const struct strlist *words, const char *input);
	/* A subshell starts or ends. */
	void (*nest)(void *context, bool enters);
};

void shell_split(const char *text, const struct shell_listener *listener);
/* Whether a word has the form NAME=VALUE. */
bool shell_is_assignment(const char *word);
