/* Asking other programs, and reading other programs' settings. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"

/*
 * Runs the program at arguments[0] in /, where no project's settings reach it, and collects its
 * output. Returns its exit status, or -ETIMEDOUT.
 */
int tool_run(const char *const *arguments, char *const *environment, const struct buffer *input,
	     struct buffer *output);
/* A JSON or TOML file whose top is an object. Errors start with FILE:LINE:COLUMN. */
int settings_read(const char *path, bool is_toml, json_t **ret, struct error *error);
