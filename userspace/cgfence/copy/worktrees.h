/* The linked worktrees in a copy: those it started with, and those that were made or removed. */
#pragma once

#include "cgfence/copy/review.h"

/* Whether this checkout is, or lies in, a linked worktree that the copy no longer has. */
bool worktree_is_removed(const struct copy *copy, const struct repository *repository);
/* Withholds the files of new and removed worktrees, but for those that `paths` name. */
void worktrees_withhold(struct review *review, const struct strlist *paths);
/* Adds a change for each removed one. It must precede the sorting of the changes. */
void worktrees_note_removed(struct review *review);

/* One that either side has removed has no index to follow a branch. */
bool worktree_is_on_both_sides(const struct copy *copy, const struct repository *repository);
/*
 * Which checkout of a repository brings a branch over, so that the right index follows it. The
 * result maps a branch to a place in copy->repositories; the others are the primary's.
 */
json_t *worktrees_claim_branches(const struct copy *copy, const struct repository *primary);
/*
 * Adds "worktrees/NAME/HEAD" for each detached worktree in the git folder `common`. If `copy` is
 * given, those that bring their own HEAD over are left out.
 */
void worktrees_add_detached(int common, const struct copy *copy, const struct repository *primary,
			    json_t *into);
/* Whether this is such a name. */
bool is_worktree_head(const char *name);
