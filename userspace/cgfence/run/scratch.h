/* The sandbox's private temporary folder, ${tmp}. */
#pragma once

#include "base/error.h"

#define SCRATCH_NAME "/cgfence-XXXXXX"
#define SCRATCH_TEMPLATE "/tmp" SCRATCH_NAME

/* Makes a new folder in `parent`. */
int scratch_make(const char *parent, char **ret, struct error *error);
/* Removes a tree of any depth and modes. Follows no link and enters no other filesystem. */
int scratch_remove(const char *path);
