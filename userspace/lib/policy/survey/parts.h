/* What the parts of the survey share. */
#pragma once

#include "policy/gitconfig.h"
#include "policy/survey/command.h"
#include "policy/survey/paths.h"
#include "policy/survey/survey.h"

#define MOST_CONFIG_BYTES (4 << 20)

/* Each step has its own, so that what a sandbox can add never crowds out what it cannot. */
struct budget {
	size_t git_dirs;
	size_t paths; /* added to sets; a long one, and each link on its way, counts as more */
	size_t looks; /* at names in folders */
	size_t bytes; /* read or parsed */
	bool exceeded;
};

/* What a git configuration has git run. Relative paths start at the top of each checkout. */
struct git_actions {
	struct strlist hook_folders;
	struct strlist commands;
	struct strlist guesses; /* values of keys that are not known to be commands */
	struct strlist remotes;
	struct strlist submodules; /* names */
	bool has_hooks;
};

struct repository_place {
	char *git_dir, *common;
	char *top;     /* NULL if no checkout is known */
	bool is_stray; /* a sandbox may have made it, so its settings reach only its checkout */
};

/* A file whose text names more scripts. */
struct script {
	char *path;
	char *folder; /* where it runs */
	char *top;
	bool is_shell; /* whatever its first line says */
	int depth;
	bool is_doubtful; /* it may be a data file that a sandbox has made look like a script */
};

struct survey {
	const struct variables *variables;
	const struct strlist *starts;
	struct resolution_cache *cache;
	struct strlist *sets;
	struct strlist *notes;
	struct strmap seen;
	struct budget budget;
	const char *within; /* if set, only what lies beneath it is added */
	char *search_path;
	struct git_actions user;
	struct strlist safe_directories;
	struct strmap actions; /* of each configuration file that has been read */
	ARRAY(struct git_actions *) all_actions;
	ARRAY(struct repository_place) repositories;
	struct strlist local_remotes;
	struct strlist start_tops; /* the starts, and the tops of their checkouts */
	ARRAY(struct script) scripts;
	size_t scripts_read;
	int named_depth; /* of settings that extend others */
};

/* places.c. Texts that are returned are the caller's. */
/* NULL if it is not set. */
char *survey_variable(const struct survey *survey, const char *name);
/* Replaces a leading ~ or ~user. */
NEVER_NULL char *survey_expand_home(struct survey *survey, const char *path);
NEVER_NULL char *survey_follow(struct survey *survey, const char *folder, const char *path);
/* Whether this is the first time that `kind` and `text` are asked about. */
bool survey_is_new(struct survey *survey, const char *kind, const char *text);
/* Takes `amount` from a member of the budget, or marks the budget as exceeded. */
bool survey_spend(struct survey *survey, size_t *member, size_t amount);
/* A regular file's content without its final line break, or NULL. */
char *survey_read(struct survey *survey, const char *path, size_t limit);
/* Returns whether the list is complete. */
bool survey_list(struct survey *survey, const char *folder, unsigned char type,
		 struct strlist *ret);
/* The part of a real path after the innermost start that it lies in, or NULL. */
const char *survey_inside(const struct survey *survey, const char *path);
/* Whether to protect this real path would make a start, or what every program needs, read-only. */
bool survey_is_too_wide(const struct survey *survey, const char *path);
bool survey_fits_a_rule(const char *path);
/* Returns whether the path is new to the set and fits the budget. */
bool survey_add(struct survey *survey, enum path_set set, const char *path);
/* Adds what a program would reach by this path, under each of its names, unless it is too wide. */
bool survey_protect(struct survey *survey, enum path_set set, const char *path);
/* Keeps a folder or link from being replaced, and leaves what is in it alone. */
void survey_pin(struct survey *survey, enum path_set set, const char *path);

/* git_settings.c */
void git_read_user_settings(struct survey *survey);
/* Protects what the user's configuration and the repository's have git run. */
void git_apply_settings(struct survey *survey, const struct repository_place *place);
const struct git_actions *git_actions_of(struct survey *survey, const char *folder,
					 const char *name);
void git_settings_done(struct survey *survey);

/* git_hooks.c. Returns whether a hook is active there. */
bool git_protect_hooks(struct survey *survey, const char *hooks, const char *top, bool is_stray);
bool git_follow_hooks(struct survey *survey, const char *hooks, const char *top);

/* git_committed.c */
void git_find_committed(struct survey *survey, struct committed *committed);

/* git_find.c */
void git_find(struct survey *survey, const char *start, bool is_workspace);

/* git.c */
/* Where the file `name` in `folder` points after `prefix`, or NULL. */
char *git_read_pointer(struct survey *survey, const char *folder, const char *name,
		       const char *prefix);
/* The git folder of the checkout at `top`, or NULL. */
char *git_dir_of(struct survey *survey, const char *top);
/* The checkout that a git folder says it belongs to, or NULL. */
char *git_claimed_top(struct survey *survey, const char *git_dir);
bool git_is_bare(const char *folder);
bool git_is_git_dir(const struct survey *survey, const char *folder);
void git_add_checkout(struct survey *survey, const char *top);
void git_add_bare(struct survey *survey, const char *git_dir);
/* The checkout that a git folder names, if that one agrees; else NULL. */
char *git_agreed_top(struct survey *survey, const char *git_dir);
void git_read_config(struct survey *survey, const char *folder, const char *name, size_t limit,
		     struct git_config *config);
bool git_is_known(const struct survey *survey, const char *git_dir);
/* Returns false if the git folder is left without rules of its own. `top` may be NULL. */
bool git_add_place(struct survey *survey, const char *git_dir, const char *common, const char *top,
		   bool is_stray);
/* For the repositories from this index on. */
void git_apply_settings_from(struct survey *survey, size_t first);

/* git_modules.c */
void git_add_submodules(struct survey *survey);
void git_add_strays(struct survey *survey);
void git_add_unregistered(struct survey *survey, const char *folder, int depth);

/* git_worktrees.c */
void git_add_worktrees(struct survey *survey);

/* scripts.c */
/* Protects the scripts that a command line names, when it runs in `folder`. */
void scripts_of_line(struct survey *survey, const char *line, const char *folder, const char *top,
		     enum certainty certainty);
/* Has scripts_follow() read a file that is protected already. */
void scripts_queue(struct survey *survey, const struct script *script);
void scripts_follow(struct survey *survey);
void scripts_follow_doubtful(struct survey *survey);
/* Whether a package manager fills this place, which therefore has to stay writable. */
bool scripts_is_packaged(struct survey *survey, const char *path);
void scripts_done(struct survey *survey);

/* unasked.c */
void unasked_find_path_folders(struct survey *survey);
void unasked_read_settings(struct survey *survey);
void unasked_read_hook_runners(struct survey *survey);
/* Protects and reads a hook runner's settings that lie under a name of the user's choice. */
void unasked_read_named(struct survey *survey, const char *name, const char *top);
