/* Git's calls on paths that the kernel would refuse. */
#pragma once

#include <limits.h>

#include "git-run/transaction.h"

/* A result that is no value of a system call: the kernel is to carry the call out. */
#define CONTINUE INT_MIN

void transaction_refuse(struct transaction *transaction, const char *path, const char *why,
			const char *held);

/* Each returns the call's result. */
int protected_open(struct transaction *transaction, const struct call *call);
int protected_unlink(struct transaction *transaction, const char *path);
int protected_symlink(struct transaction *transaction, const struct call *call);
/* From a file that git could write itself. */
int protected_replace(struct transaction *transaction, const struct call *call,
		      const struct stat *source);
/* `op` is one that needs no content. */
int protected_change(struct transaction *transaction, const char *op, const struct call *call);

/* Whether git believes that it has removed this file. */
bool removal_is_pending(const struct transaction *transaction, const char *path);
/* Carries out the one that waits, unless `next` makes the file anew. `next` may be NULL. */
void removal_resolve(struct transaction *transaction, const struct call *next);
/* Turns those that were refused and not made good into requests. */
void removals_hold(struct transaction *transaction);

/* The draft that the call is about, or NULL. */
struct draft *draft_find(const struct transaction *transaction, const struct call *call);
/* Answers the call. */
void draft_handle(struct transaction *transaction, struct draft *draft, const struct call *call);
void draft_drop(struct transaction *transaction, struct draft *draft);
