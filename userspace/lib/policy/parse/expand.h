/* From a rule's text to a pattern: variables, ~, relative paths, "." and "..". */
#pragma once

#include "policy/resolve/resolve.h"
#include "rules/rule_text.h"

/* The one variable with several values that can be any rule's `except`. */
#define AGENT_FILES "${agent_files}"
/* The one that `quiet` takes. */
#define TOOL_SECRETS "${tool_secrets}"

/* Stands alone in `ssh.login` or `network.allow`. */
#define SSH_REMOTES "${git_ssh_remotes}"

/* Variables with any number of values. A rule that starts with one holds for each. */
enum path_set {
	SET_CGFENCE_FILES,
	SET_AGENT_FILES,
	SET_AGENT_LINKS,
	SET_WORKSPACE_PARENTS,
	SET_PATH_TOOLS, /* this and the next three are searched for once all else is granted */
	SET_SHELL_FILES,
	SET_SHELL_FOLDERS,
	SET_TOOL_SECRETS,
	SET_GIT_STORE, /* this and the rest come from the survey */
	SET_GIT_PARENTS,
	SET_GIT_COMMON,
	SET_GIT_DIRS,
	SET_GIT_TOPS,
	SET_GIT_POINTERS,
	SET_GIT_OVERFLOW,
	SET_GIT_HOOKED,
	SET_GIT_USER_FILES,
	SET_GIT_HOOK_TOPS,
	SET_SCRIPTS,
	SET_SCRIPT_INPUTS,
	SET_PATH_FOLDERS,
	SET_PATH_PACKAGES,
	SET_CLAUDE_PROJECTS,
	SET_COUNT,
	SET_NONE = SET_COUNT,
};

struct variables {
	const char *workspace, *home, *tmp, *state;
	const char *start; /* of relative paths */
	uid_t uid;
	enum path_set set; /* the one that has a value just now */
	const char *set_value;
	const struct strlist *environment; /* NULL gives every variable a stand-in */
	struct strlist *used;              /* gains the NAME=VALUE entries that were asked for */
};

/*
 * These fail with -ENOKEY for an unset ${env:NAME}, -ENODATA for ${tmp} or ${state} where there is
 * none and -EINVAL for a mistake. The error does not say where the text is written.
 */
int expand_pattern(const struct variables *variables, const char *text, char **ret,
		   struct error *error);
/* Also takes "@name". */
int expand_socket(const struct variables *variables, const char *text, char **ret,
		  struct error *error);
/* For `env.set`: nothing is a wildcard, and nothing is tidied. */
int expand_value(const struct variables *variables, const char *text, char **ret,
		 struct error *error);

/* Values with which a text can be checked before the real ones are known. */
struct variables variables_for_checking(const char *rule_text);
enum path_set text_path_set(const char *text);
/* An absolute path without empty, "." and ".." names. Symlinks are not looked at. */
NEVER_NULL char *path_tidy(const char *path);
