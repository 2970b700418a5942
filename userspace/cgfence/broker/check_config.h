/* A git config may change only in keys on a short list, to values that run nothing. */
#pragma once

#include "cgfence/broker/session.h"
#include "cgfence/broker/settings.h"

struct config_change {
	struct session *session;
	char *git_dir;
	ino_t inode;                         /* of that folder, which may be moved */
	struct known_repository *repository; /* NULL unless it was there at the start */
	struct record *record;
	bool is_new, is_shared; /* the latter unless it is a config.worktree */
	struct settings before, after;
};

/* Whether it is the git folder of a submodule that the sandbox did not start with. */
bool is_new_module(const struct session *session, const char *git_dir);
struct verdict check_config(struct session *session, const struct proposal *proposal);
