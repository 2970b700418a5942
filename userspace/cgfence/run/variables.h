/* Single variables of an environment that is being put together. */
#pragma once

#include "base/strlist.h"

/* NULL if it is not set. */
const char *environment_get(const struct strlist *environment, const char *name);
/* NULL unsets it. */
void environment_set(struct strlist *environment, const char *name, const char *value);
