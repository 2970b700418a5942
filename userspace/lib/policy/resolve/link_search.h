/* Finds the symlinks near the top of a place, with a bounded effort. */
#pragma once

#include "base/strlist.h"

/* Appends some of the links that `pattern` covers, the shallowest first. */
void link_search(const char *pattern, struct strlist *ret);
