/* Patterns as policy.h defines them. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/strlist.h"

/* The longest abstract socket name: sun_path less its leading NUL. */
#define ABSTRACT_NAME_BYTES 107

/* What follows is a name that the wildcards before it do not match. */
#define PATTERN_BUT "\\!"

/* Where a name of a pattern ends, or else the first PATTERN_BUT in it. */
const char *pattern_name_end(const char *name);
/* The next name that is left out after this one, or NULL. */
const char *pattern_left_out(const char *name);
bool pattern_leaves_out(const char *pattern);
/* Whether the name after this slash is two stars. */
bool pattern_is_span(const char *slash);
/* The slash before the first such name, or NULL. */
const char *pattern_first_span(const char *pattern);
/* Has the name after `slash`, if any, leave out `names`, in which * and ? are wildcards. */
void pattern_leave_out(char **pattern, const char *slash, const struct strlist *names);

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
