/* Lists of NAME=VALUE. */
#pragma once

#include "base/strlist.h"

/* NULL if the list lacks it. */
const char *variables_get(const struct strlist *list, const char *name);
void variables_unset(struct strlist *list, const char *name);
void variables_set(struct strlist *list, const char *name, const char *value);
