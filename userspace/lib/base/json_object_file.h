/* The JSON objects that other programs keep in files. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"

#define LARGEST_JSON_FILE (256 << 20)

/* Mends `text` in place. An empty one is an empty object. NULL, with the cause, for any other. */
json_t *json_object_parse(struct buffer *text, struct error *error);
/* The same for a file, which may be missing. */
json_t *json_object_read(const char *path, struct error *error);
