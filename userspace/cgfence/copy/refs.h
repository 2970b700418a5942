/* A repository's refs, read from its files: running git there would obey its configuration. */
#pragma once

#include "base/json.h"

/*
 * Adds NAME: VALUE members, in raw bytes, to the object `into`. A value is an object's id, but for
 * "HEAD" it may be the name of a branch. What git would ignore as broken is left out.
 */
int refs_read(int git_dir, int common, json_t *into);
int refs_save(const json_t *refs, const char *path);
int refs_load(const char *path, json_t *into);
/* NULL if there is no such ref. */
const char *refs_get(const json_t *refs, const char *name);
/* The branch that HEAD names, or NULL. */
const char *refs_branch(const json_t *refs);
/* The commit that HEAD leads to, or NULL. */
const char *refs_head(const json_t *refs);
/* The branch that is checked out in this git folder, or NULL. The caller frees it. */
char *refs_branch_of(int dir, const char *git_dir);
