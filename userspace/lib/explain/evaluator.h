/* What the kernel would decide, worked out in user space from the same table and matcher. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "rules/policy.h"

struct decision {
	bool allowed;       /* by the rules, whatever the policy's mode */
	bool only_reported; /* for the caller to set, where the layer that objects audits */
	int error;          /* the errno of a refusal */
	const char *answer; /* "NXDOMAIN" or "403" in place of that, or NULL */
	char *target;       /* with symlinks followed as the operation would */
	char *rule;         /* "hide ~/.ssh", "write ${workspace}"; NULL if no rule applies */
	char *origin;       /* where that rule is written, or NULL */
	char *why;          /* a clause: "the policy hides it" */
};

#define AUTO_DECISION AUTO(decision_done)

/* Whether the policy can be enforced on this machine's mounts. */
int judge_policy(const struct policy *policy, struct error *error);
/*
 * `op` is read, write, create, delete, attr, exec (with an absolute path); rename or link (with
 * `second`, the new path, or NULL); connect or send (ADDRESS:PORT, a socket's absolute path or
 * @name); or listen (a port).
 */
int judge(const struct policy *policy, const char *op, const char *target, const char *second,
	  struct decision *ret, struct error *error);
void decision_done(struct decision *decision);
