/* The sandbox's private temporary folder, ${tmp}. */
#pragma once

#include "util/error.h"

#define SCRATCH_TEMPLATE "/tmp/cgfence-XXXXXX"

int scratch_make(char **ret, struct error *error);
/* Removes a tree of any depth and modes. Follows no link and enters no other filesystem. */
int scratch_remove(const char *path);
