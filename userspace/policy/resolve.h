/* From what the user asked for to a resolved policy. Runs with the user's rights. */
#pragma once

#include <sys/types.h>

#include "policy/policy.h"
#include "util/error.h"

/* Under --copy, the rules for `from` and `git_dirs` also hold in `to` and its .git. */
struct mirror {
	char *from; /* the workspace, or the top of its checkout; NULL without --copy */
	char *to;
	struct strlist git_dirs;
};

/* Enough to resolve the same policy again for `reload`. */
struct policy_request {
	struct strlist policies;    /* names or absolute files; empty means the defaults */
	struct strlist read, write; /* flags: absolute, and literal in every byte */
	struct strlist hosts, without;
	bool audit;
	char *workspace; /* absolute; may still hold symlinks */
	/* $PWD, if the workspace is the current folder by default; else NULL. Not sent. */
	char *entered_as;
	char *home;
	char *tmp;     /* NULL leaves out the rules that name ${tmp} */
	char *command; /* the program to run as PATH leads to it, or NULL */
	uid_t uid;
	struct mirror mirror;
	/* NAME=VALUE for ${env:NAME}. Resolving prunes it to the variables that were used. */
	struct strlist environment;
	/* Set by resolving: the workspace's policy was left out, as it has changed since `trust`.
	 */
	bool trust_lapsed;
};

#define AUTO_POLICY_REQUEST AUTO(policy_request_done)

void policy_request_done(struct policy_request *request);
/* `notes` gains a line for each thing the user should know, such as a rule that was left out. */
int policy_resolve(struct policy_request *request, struct policy *ret, struct strlist *notes,
		   struct error *error);
