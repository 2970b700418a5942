#pragma once

#include "base/error.h"
#include "base/json.h"

/*
 * `question` has the file's `path`, and its `text` as a list of the pieces between NULs. `answer`
 * gets what the file sets, as cgfenced/settings/settings.c reads it.
 */
int settings_parse(const json_t *question, json_t *answer, struct error *error);
