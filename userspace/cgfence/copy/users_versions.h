/* A protected file comes over from a copy if git only gave it another of the user's versions. */
#pragma once

#include "cgfence/broker/repositories.h"
#include "cgfence/copy/store.h"

struct users_versions {
	const struct copy *copy;
	struct repositories real;
	struct known_repository in_copy; /* only its record, which has the approvals */
};

/* Commits that reach the real repository before users_versions_done() are recorded as foreign. */
void users_versions_open(const struct copy *copy, const char *home, struct users_versions *ret);
/* Whether the copy's file at `path`, which starts at the workspace, holds such a version now. */
bool users_version_in_copy(struct users_versions *versions, const char *path);
/* For what a commit has at `real_path`. `mode` is 0 if it has nothing. */
bool users_version_in_commit(struct users_versions *versions, const char *real_path, mode_t mode,
			     const char *id);
void users_versions_done(struct users_versions *versions);
