/* Patterns as policy.h defines them. */
#pragma once

#include <stdbool.h>

#include "util/buffer.h"
#include "util/strlist.h"

/* The longest abstract socket name: sun_path less its leading NUL. */
#define ABSTRACT_NAME_BYTES 107

/* Whether this is a well-formed path pattern within the limits. */
bool pattern_is_valid(const char *pattern);
bool pattern_has_wildcard(const char *pattern);
/* Appends `bytes` so that each of them matches only itself. */
void pattern_add_literal(struct buffer *pattern, const char *bytes);
NEVER_NULL char *pattern_from_literal(const char *bytes);
/* The names before the first that has a wildcard, as a path. `ret_rest` is "" or "/NAME...". */
NEVER_NULL char *pattern_split(const char *pattern, const char **ret_rest);
/* The inverse of pattern_split(). */
NEVER_NULL char *pattern_join(const char *path, const char *rest);

/* Whether the pattern matches all of `path`. */
bool pattern_matches(const char *pattern, const char *path);
/* Whether it matches `path` or a folder above it. */
bool pattern_covers(const char *pattern, const char *path);
/* Whether a leading part of it, ending in a name other than two stars, matches all of `path`. */
bool pattern_passes(const char *pattern, const char *path);
/* One name against one name; each ends at a slash or a NUL. */
bool pattern_name_matches(const char *pattern, const char *name);
/* Appends the tails that paths beneath `folder` can match. The pattern must not cover `folder`. */
void pattern_remainders(const char *pattern, const char *folder, struct strlist *ret);
