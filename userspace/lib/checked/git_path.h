/* What a path is to git. A sandbox can make any folder look like git's, so only names count. */
#pragma once

#include "base/strlist.h"

enum git_path {
	GIT_PATH_FILE,    /* in no git folder */
	GIT_PATH_POINTER, /* named .git */
	GIT_PATH_CONFIG,
	GIT_PATH_CONFIG_LOCK,
	GIT_PATH_WORKTREE,  /* a linked worktree's git folder, or anything else in it */
	GIT_PATH_HOOK,      /* a submodule's folder of hooks, or a file in it */
	GIT_PATH_LINK_TEST, /* where `git init` tries, for a submodule, whether symlinks work */
	GIT_PATH_OTHER,
};

/* `stores` are git folders that may have any name; it may be NULL. */
enum git_path git_path_kind(const char *path, const struct strlist *stores);
/* The linked worktree's git folder that is or holds `path`, or NULL. The caller frees it. */
char *git_path_worktree(const char *path, const struct strlist *stores);
/* Whether a folder above `path` and beneath `home` or elsewhere has a .git. */
bool path_is_in_checkout(const char *path, const char *home);
