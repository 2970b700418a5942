/* The repositories that a sandbox started with: its folders', and their submodules'. */
#pragma once

#include "cgfence/broker/versions.h"

struct known_repository {
	char *git_dir, *common; /* both NULL for the stand-in where the workspace has none */
	char *top;              /* NULL for a submodule or a bare repository */
	char *workspace;        /* only for that stand-in */
	struct record record;
	struct snapshot snapshot;
	struct versions versions;
	bool is_searching; /* `versions` is open */
};

struct repositories {
	ARRAY(struct known_repository *) all; /* the workspace's first */
	struct strlist stores;                /* their git folders */
};

/* `starts` is the workspace, then the --write folders. Takes a snapshot of each. */
void repositories_open(const char *home, const struct strlist *starts, struct repositories *ret);
/* For a copy of `original`: what is not the user's there is not theirs in the copy either. */
void repositories_inherit(struct repositories *repositories, const char *home,
			  const char *original);
struct known_repository *repository_by_common(const struct repositories *repositories,
					      const char *common);
/* As version_at(). */
bool repository_version(struct known_repository *repository, const char *path, size_t index,
			struct version *ret);
/* Once no process of the sandbox is left. */
void repositories_close(struct repositories *repositories);
void repositories_done(struct repositories *repositories);

/* The git folder that `top`/.git is or names, and the common one of that. The caller frees them. */
char *checkout_git_dir(const char *top);
NEVER_NULL char *git_dir_common(const char *git_dir);
