/* What the steps of copy_make() share. */
#pragma once

#include "base/strmap.h"
#include "cgfence/copy/baseline.h"
#include "cgfence/copy/folded_filter.h"
#include "cgfence/copy/store.h"

/* Starts the names of what `apply` puts in the real folder while it works. */
#define STAGING_PREFIX ".cgfence-apply-"

struct copier {
	struct copy *copy;
	const struct path_filter *filter;
	const struct folded_filter *folded;
	struct transfer *transfer;
	struct baseline baseline;
	struct buffer path; /* the real path of what is being copied */
	struct buffer bytes;
	int depth;
	bool in_git;                  /* where nothing goes into the baseline */
	struct strlist left_out_list; /* real paths */
	struct strmap left_out;       /* the same, for looking up */
	struct strlist checkouts;     /* real folders below the workspace's top that hold a .git */
	struct error *error;
};

/* Says whether an entry at the top of a folder is wanted. */
typedef bool copier_filter(const char *name);

/* copier.c: copies what is in the real folder `from` into `to`. In a git folder, what is there
 * stays. */
int copier_fill(struct copier *copier, const char *from, int to, copier_filter *wanted);
int copier_take(struct copier *copier, const char *from, const char *name, int to);
/* Whether the real path, or a folder above it, was left out. */
bool copier_left_out(const struct copier *copier, const char *path);

/* checkout.c */
/* The repository that `workspace` is in, if a sandbox could read it. False if there is none. */
bool checkout_find(const struct path_filter *filter, const char *workspace, struct repository *ret);
bool checkout_wants(const char *name);
/* The real path that the file `name` in `folder` holds after `prefix`, or NULL. */
char *checkout_follow(const char *folder, const char *name, const char *prefix);
bool checkout_takes_commits(const struct path_filter *filter, const char *common);
/* Copies that repository's git folder to `to`/.git, as one that needs no other. */
int checkout_copy(struct copier *copier, const struct repository *real, int to);
/* Once all files are there: ties submodules to the copy, and notes where each repository stands. */
int checkout_finish(struct copier *copier, int to);
/* Where the refs that a repository started with are kept. The caller frees it. */
NEVER_NULL char *checkout_refs_file(const struct copy *copy, const struct repository *repository);

/* inner_checkouts.c: adds to the copy's repositories those in `checkouts`. */
int inner_checkouts_add(struct copier *copier, int to);
/* own_refs.c: gives the copy of a linked worktree in the reftable format that worktree's HEAD. */
int own_refs_install(struct copier *copier, const struct repository *real, const char *scratch);

/* work_tree_setting.c */
/* Whether a checkout's settings say where its files are, or that it has none. */
bool checkout_names_work_tree(const struct repository *real);
/* Makes those of its copy name the copy's files. */
int checkout_set_work_tree(struct copier *copier, int to, const struct repository *repository);
