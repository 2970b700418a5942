/*
 * A sink's keys, certificates and header values, which root alone may be able to read. Each of its
 * `files` has a `path`, and the `name` of the member or the header that gets the content.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

/*
 * A copy for cgfence-sink, with their present content put in. NULL on failure. The first call names
 * the `place` of a bad one, and drops the places, so that a moved sink is still equal.
 */
json_t *sink_files_load(json_t *sink, struct error *error);
