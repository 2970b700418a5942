/* The names that git gives its objects. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define GIT_ID_BYTES 65

/* In hexadecimal. `type` is "blob", "tree", "commit" or "tag". */
void git_object_id(const char *type, const void *bytes, size_t length, bool sha256,
		   char ret[static GIT_ID_BYTES]);
