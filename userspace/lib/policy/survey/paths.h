/* Small helpers for absolute paths. Texts that are returned are the caller's. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/memory.h"

/* `path` itself if it is absolute. */
NEVER_NULL char *place_join(const char *folder, const char *path);
NEVER_NULL char *place_parent(const char *path);
/* Only for S_IFLNK is a link not followed. */
bool place_has(const char *folder, const char *name, mode_t type);
bool place_is_among(const char *name, const char *const *names, size_t count);
#define IS_AMONG(name, names) place_is_among(name, names, COUNT_OF(names))
