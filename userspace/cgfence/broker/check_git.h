/* What git makes and removes for a worktree or a submodule: pointers, and copies of hooks. */
#pragma once

#include "cgfence/broker/session.h"

/* For a file named .git. */
struct verdict check_pointer(struct session *session, const struct proposal *proposal);
/* For anything in a linked worktree's git folder. */
struct verdict check_worktree_part(const struct session *session, const struct proposal *proposal);
struct verdict check_hook(const struct session *session, const struct proposal *proposal);
/* Without that link, git would check a submodule's symlinks out as plain files. */
struct verdict check_link_test(const struct proposal *proposal);
/*
 * Where a path in one of git's files leads from `folder`. NULL unless it is absolute or starts
 * with all its "..", since a symlink could redirect any other. The caller frees it.
 */
char *plain_target(const char *folder, const char *text);
