/*
 * A workspace's policy may be anyone's, so it counts only while it equals the copy that `trust`
 * took. The copy also covers the files that it extends by path.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"

#define WORKSPACE_POLICY ".cgfence.yaml"

struct policy_set;

struct trusted_file {
	char *path;
	struct buffer bytes;
};

struct trust {
	char *path;                       /* of the record */
	bool lapsed;                      /* the policy was trusted, but has changed */
	ARRAY(struct trusted_file) files; /* those found unchanged */
};

/* In all of these `workspace` has no symlinks in it. */
NEVER_NULL char *workspace_policy_path(const char *workspace);
/* Whether the workspace has a policy that is trusted. One that is not gets a note. */
bool trust_check(struct trust *trust, const char *home, const char *workspace,
		 struct strlist *notes);
/* Appends the trusted content of `path`, if there is one. */
bool trust_recall(const struct trust *trust, const char *path, struct buffer *into);
void trust_done(struct trust *trust);

/* `set` was loaded from the workspace's policy alone. */
int trust_grant(const char *home, const char *workspace, const struct policy_set *set,
		struct error *error);
int trust_forget(const char *home, const char *workspace, struct error *error);
