/* Looking at a tree that someone else controls. No function here follows a symlink. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/strlist.h"

/* No program can set either part, so a file with the same stamp has not been touched. */
struct stamp {
	uint64_t inode;
	int64_t changed; /* nanoseconds */
};

/* What lies at one path. All zeroes means nothing does. */
struct node {
	uint32_t mode; /* its type and permissions, counting its owner's right to read as given */
	uint64_t size; /* of a regular file */
	struct stamp stamp;
	char *link;
};

#define AUTO_NODE AUTO(node_done)

struct node node_from_status(const struct stat *status);
/* A missing name is no failure. */
int node_read(int dir, const char *name, struct node *ret);
void node_done(struct node *node);
bool stamp_equal(struct stamp a, struct stamp b);
/* Whether git gives this name a meaning, on any filesystem. */
bool name_is_git(const char *name);

/* These return a descriptor. `path` is relative; an empty one is `root` itself. */
int tree_open(int root, const char *path, int flags);
/* Refuses all but a regular file, and never waits for a FIFO's writer. */
int tree_open_file(int root, const char *path, struct stat *ret_status);
int tree_open_parent(int root, const char *path, const char **ret_name);
/* For an absolute path. */
int tree_open_root(const char *path);
/* Whether this result of an open means that there is no such folder or file. */
bool tree_is_missing(int result);
/* Whether resolving `path`, links included, would leave `root`. Opens nothing outside it. */
bool tree_escapes(int root, const char *path);

int tree_read_file(int root, const char *path, size_t limit, struct buffer *into);
/* NULL with errno set on failure. */
DIR *tree_list(int root, const char *path);
/* The next entry but . and .., with its d_type filled in. At the end errno is 0. */
struct dirent *tree_next(DIR *folder);
/* Gives the owner back the right to read, and to enter a folder. Returns whether it did. */
bool tree_unlock(int dir, const char *name);
/* The disk space of all beneath a folder, counting blocks that are shared. */
uint64_t tree_size(int dir, const char *name);
/* "a/b", or "b" if `folder` is empty. The caller frees it. */
NEVER_NULL char *path_join(const char *folder, const char *name);
/* All but the last name of a path; empty if it has only one. The caller frees it. */
NEVER_NULL char *path_parent(const char *path);
