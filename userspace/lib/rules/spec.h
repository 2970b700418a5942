/* What the user asked for, from which a policy is resolved. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/strlist.h"

/* Under --copy, the rules for `from` and `git_dirs` also hold in `to` and its .git. */
struct copy_mapping {
	char *from; /* the workspace, or the top of its checkout; NULL without --copy */
	char *to;
	struct strlist git_dirs;
};

struct error;
struct neighbours;

/* Enough to resolve the same policy again for `reload`. */
struct policy_spec {
	struct strlist policies; /* names or absolute files; empty means the defaults */
	/* Flags: absolute, and literal in every byte. A socket may also be "@name". */
	struct strlist read, write, list, sockets;
	struct strlist hosts, listen, without, env_keep;
	struct strlist env_dropped, proxies; /* as in struct policy, so that a reload keeps them */
	struct strlist code_host;            /* NAME=VALUE: see policy/resolve/code_host.h */
	struct strlist logins;               /* see policy/resolve/logins.h */
	bool audit, private_home;
	char *workspace; /* absolute; may still hold symlinks */
	/* $PWD, if the workspace is the current folder by default; else NULL. Not sent. */
	char *entered_as;
	char *home;
	char *tmp;     /* NULL leaves out the rules that name ${tmp} */
	char *state;   /* NULL for the project's own folder in the store */
	char *command; /* the program to run as PATH leads to it, or NULL */
	uid_t uid;
	struct copy_mapping copy_mapping;
	/* NAME=VALUE for ${env:NAME}. Resolving prunes it to the variables that were used. */
	struct strlist environment;
	/* Set by resolving: the workspace's policy was left out, as it has changed since `trust`.
	 */
	bool trust_lapsed;
	/*
	 * Finds the running sandboxes whose workspace overlaps one of `starts`, or all of them.
	 * NULL if the policy will not be enforced. Not sent.
	 */
	int (*find_neighbours)(const struct strlist *starts, bool wants_all, struct neighbours *ret,
			       struct error *error);
};

#define AUTO_POLICY_SPEC AUTO(policy_spec_done)

void policy_spec_done(struct policy_spec *spec);
