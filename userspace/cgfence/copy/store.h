/* The user's copies, each a folder under COPIES_DIR. docs/copies.md describes what is in one. */
#pragma once

#include "base/json.h"
#include "policy/resolve/resolve.h"

/* A git repository that was in the workspace, or around it, when the copy was made. */
struct repository {
	char *top, *git_dir, *common; /* the real ones */
	char *copied;                 /* its git folder in the copy, from mirror.to */
	bool writable;                /* a sandbox without --copy could have committed to it */
};

struct copy {
	char *name;
	char *folder;
	int fd;          /* of that folder; whoever has a lock on it may change what is there */
	char *original;  /* the real workspace */
	char *workspace; /* its copy */
	struct copy_mapping copy_mapping;
	char *created;
	ARRAY(struct repository) repositories;
	json_t *restrictions, *request; /* of its latest start */
};

#define COPY_INIT ((struct copy){ .fd = -1 })
#define AUTO_COPY AUTO(copy_done)

/* The store's real path, which need not exist. The caller frees it. */
NEVER_NULL char *store_path(const char *home);
bool store_has(const char *home, const char *name);
/* The names of the finished copies, sorted. */
void store_list(const char *home, struct strlist *ret);
/* Removes what a killed `run`, `apply` or `discard` left. Returns whether `name` had any. */
bool store_sweep(const char *home, const char *name);

/* Makes and locks an empty folder for a copy, which counts as one only after copy_save(). */
int copy_begin(const char *home, const char *name, struct copy *ret, struct error *error);
/* Fills in the places. `top` is the workspace or the top of its checkout. */
void copy_place(struct copy *copy, const char *original, const char *top);
int copy_save(const struct copy *copy, struct error *error);
/* -ENOENT if there is none. With `lock`, it waits for whoever else is working on it. */
int copy_open(const char *home, const char *name, bool lock, struct copy *ret, struct error *error);
int copy_remove(struct copy *copy, struct error *error);
void copy_done(struct copy *copy);
/* The checkout whose git folder in the copy holds the refs: itself, unless it is linked there. */
const struct repository *copy_primary_of(const struct copy *copy,
					 const struct repository *repository);

/* Marks the copy as in use until this process ends, whichever descriptors it closes. */
int copy_occupy(const struct copy *copy, struct error *error);
bool copy_is_occupied(const struct copy *copy);
/* An empty folder for passing work, emptied again by copy_clear_work(). The caller frees it. */
int copy_make_work(const struct copy *copy, char **ret, struct error *error);
void copy_clear_work(const struct copy *copy);
