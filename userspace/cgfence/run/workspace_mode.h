/* The part of `run` that decides between the real folder and a copy, and gets the copy ready. */
#pragma once

#include "cgfence/copy/store.h"
#include "cgfence/options/options.h"

struct workspace_mode {
	struct arguments
		arguments; /* the command line's, with a copy's name and workspace put in */
	struct strlist name, workspace;
	struct copy copy;
	bool nested, is_new, keeps_quiet;
};

#define WORKSPACE_MODE_INIT ((struct workspace_mode){ .copy = COPY_INIT })

/* Comes first. From then on `ret->arguments` stands for `arguments`. */
int workspace_mode_choose(const struct arguments *arguments, const char *home, bool nested,
			  struct workspace_mode *ret, struct error *error);
/* Under --copy: makes the copy unless it is there, resolves the policy for it, and changes to it.
 */
int workspace_mode_enter(struct workspace_mode *mode, struct policy_spec *spec,
			 struct policy *policy, struct strlist *notes, struct error *error);
/* Sets the variables that tell a prompt where it is. */
void workspace_mode_mark(const struct policy *policy, struct strlist *environment);
/* The closing line, or NULL. The caller frees it. */
char *workspace_mode_footer(const struct workspace_mode *mode, const char *home);
/* For when the command never ran: a copy that was just made is removed again. */
void workspace_mode_abandon(struct workspace_mode *mode);
void workspace_mode_done(struct workspace_mode *mode);
