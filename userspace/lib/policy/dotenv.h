/*
 * Reads a .env file, which may be anyone's. Nothing in it is ever run, and no error repeats its
 * text. docs/policy.md has the syntax.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct dotenv_reader {
	/* The value of a variable that the assignment being read refers to, or NULL. */
	const char *(*look_up)(void *context, const char *name);
	void (*assign)(void *context, const char *name, const char *value);
	void *context;
};

/* `path` only names the text. Errors start with FILE:LINE. */
int dotenv_parse(const char *path, const struct buffer *bytes, const struct dotenv_reader *reader,
		 struct error *error);
