/* What the searches for ${path_tools} and ${shell_files} share. */
#pragma once

#include "policy/resolve/policy_resolver.h"

struct tool_finder {
	struct policy_resolver *resolver;
	struct strlist *found;   /* the set being filled */
	struct coverage granted; /* by the rules that need no search */
	struct strmap seen;
	size_t looks; /* that are left */
};

/* tool_finder.c. Paths that are returned are the caller's. */
/* Whether this is the first time that `kind` and `path` are asked about. */
bool finder_is_new(struct tool_finder *finder, const char *kind, const char *path);
/* NULL if it is not set. */
char *finder_variable(const struct tool_finder *finder, const char *name);
/* The real path, or NULL if it is absent or the user cannot have meant a link on the way. */
char *finder_follow(struct tool_finder *finder, const char *path, struct stat *ret_status);
/* Whether a sandbox could have changed it. */
bool finder_distrusts(struct tool_finder *finder, const char *path);
/* Whether it is a home, holds one, or gathers what many programs keep. */
bool finder_is_too_wide(const struct tool_finder *finder, const char *folder);
/* The names in a folder, with their types in `ret_types` if that is given. */
void finder_list(struct tool_finder *finder, const char *folder, struct strlist *ret,
		 struct buffer *ret_types);
/* Takes a real path. Returns whether it was not granted yet. */
bool finder_add(struct tool_finder *finder, const char *path, bool is_folder);
void finder_add_secret(struct tool_finder *finder, const char *path);

/* path_tools.c */
void path_tools_find(struct tool_finder *finder);
/* shell_files.c */
void shell_files_find(struct tool_finder *finder);
