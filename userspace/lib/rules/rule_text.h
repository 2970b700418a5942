/* Where a path rule starts, going by its text as written. */
#pragma once

#include <stdbool.h>

bool text_starts_at_home(const char *text);
bool text_is_relative(const char *text);
