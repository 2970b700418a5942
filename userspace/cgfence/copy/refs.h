/* A repository's refs, read from its files: running git there would obey its configuration. */
#pragma once

#include "base/json.h"

enum {
	REFS_IN_FILES,
	REFS_IN_TABLES
};

/* One of those, or -EOPNOTSUPP for a format that is neither. */
int refs_format(int common);
int refs_format_at(const char *common);
/*
 * Adds NAME: VALUE members, in raw bytes, to the object `into`. A value is an object's id, but for
 * "HEAD" it may be the name of a branch. Other symbolic refs have the id that they lead to. What
 * git would ignore as broken is left out.
 */
int refs_read(int git_dir, int common, json_t *into);
/* The same without those other symbolic refs, which must not be moved as if they were branches. */
int refs_read_direct(int git_dir, int common, json_t *into);
/* Adds only "HEAD", if that can be read. */
void refs_read_head(int git_dir, int format, json_t *into);
/* Whether this is a valid name of which each worktree has its own, such as ORIG_HEAD. */
bool refs_is_per_worktree(const char *name);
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
