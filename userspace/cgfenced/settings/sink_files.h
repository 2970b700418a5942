/*
 * A sink's keys, certificates and header values, which root alone may be able to read. Each of its
 * `files` has a `path`, and the `name` of the member or the header that gets the content.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Names the `place` of a bad one. The places are dropped, so that a moved sink is still equal. */
int sink_files_check(json_t *sink, struct error *error);
/* A copy for cgfence-sink, with their present content put in. NULL on failure. */
json_t *sink_files_load(const json_t *sink, struct error *error);
