/*
 * Files in a git folder that hold paths. Git checks a path when it stores one, and not when it
 * reads it back, so a forged one has the user's next command read or overwrite any file.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the file is, or could later be made, an index or a MERGE_RR that misleads git. */
bool git_file_may_mislead(const char *path);
/* Whether git could have written these bytes, as far as their paths go. */
bool git_index_is_sound(const unsigned char *bytes, size_t length, size_t hash_bytes);
