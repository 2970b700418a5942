/* The `left` member of a `stop` event: what a sandbox left that could act outside one. */
#pragma once

#include "base/json.h"
#include "rules/layers.h"

/*
 * `found` lists what exists as {path}, with `target` and `is_program` for a link, or `is_unknown`.
 * The first layer is the sandbox's own. Sets `left`, and `left_more` if that is not all.
 */
void left_describe(json_t *members, const json_t *found, const struct layers *layers);
