/*
 * A ceiling as it is written. A source is the JSON object {name, text, trial}, where `name` stands
 * for the file in errors and in the origins of rules.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/json.h"

json_t *ceiling_source(const char *name, const char *text, bool trial);
/* -ENOENT if there is no such file. */
int ceiling_source_read(const char *path, json_t **ret, struct error *error);
/* The last good text of the ceiling's file since the machine started, as the daemon keeps it. */
int ceiling_source_keep(const json_t *source);
json_t *ceiling_source_kept(void);
