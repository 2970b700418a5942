/* A right to write a path is of no use while the folders above it are missing. */
#pragma once

#include "rules/verdicts.h"

/* Makes them for every `write` rule that the sandbox could otherwise use. */
void parents_make(struct rule_stack rules);
/* For one real path. */
void parents_make_for(const char *path);
