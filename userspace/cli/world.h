/* The part of `run` that decides between the real folder and a copy, and gets the copy ready. */
#pragma once

#include "cli/options.h"
#include "copy/store.h"

struct world {
	struct arguments
		arguments; /* the command line's, with a copy's name and workspace put in */
	struct strlist name, workspace;
	struct copy copy;
	bool nested, is_new, keeps_quiet;
};

#define WORLD_INIT ((struct world){ .copy = COPY_INIT })

/* Comes first. From then on `ret->arguments` stands for `arguments`. */
int world_choose(const struct arguments *arguments, const char *home, bool nested,
		 struct world *ret, struct error *error);
/* Under --copy: makes the copy unless it is there, resolves the policy for it, and changes to it.
 */
int world_enter(struct world *world, struct policy_request *request, struct policy *policy,
		struct strlist *notes, struct error *error);
/* Sets the variables that tell a prompt where it is. */
void world_mark(const struct policy *policy, struct strlist *environment);
/* The closing line, or NULL. The caller frees it. */
char *world_farewell(const struct world *world, const char *home);
/* For when the command never ran: a copy that was just made is removed again. */
void world_abandon(struct world *world);
void world_done(struct world *world);
