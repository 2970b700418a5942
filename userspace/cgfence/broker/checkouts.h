/* Which checkout a file belongs to. A sandbox can put a .git anywhere, so few of them count. */
#pragma once

#include "cgfence/broker/file_history.h"
#include "cgfence/broker/session.h"

struct checkout {
	char *top;               /* "" if there is none */
	struct file_place place; /* its path lies within the proposal's */
	const char *git_dir;     /* of an old one, or NULL */
	bool is_new;             /* made in an empty folder by this sandbox */
	bool is_third_party;     /* new, and of a repository that was not there at the start */
};

#define AUTO_CHECKOUT AUTO(checkout_done)

struct checkout checkout_of(struct session *session, const struct proposal *proposal);
/* One that was there at the start, or NULL. */
const struct old_checkout *checkout_find_old(struct session *session, const char *top);
/* For when git is about to make `dot_git`. It counts only if the folder is empty. */
void checkout_announce(struct session *session, const char *dot_git);
/* Whether it is a folder that was announced, and has a .git now. */
bool checkout_is_new(const struct session *session, const char *top);
/* Whether it lies beneath a folder that the sandbox was given, and holds none. */
bool checkout_is_inner(const struct session *session, const char *top);
void checkout_done(struct checkout *checkout);
