/* Codex keeps the worktrees of every project in one folder, as RANDOM/PROJECT. */
#pragma once

#include "base/strlist.h"

struct policy_resolver;

/* That folder, if `words` start Codex with --worktree; else NULL. The caller frees it. */
char *codex_worktrees_wanted(char *const *words, const char *home);
/* If --write names that folder, denies the other projects' worktrees in it. */
int codex_worktrees_close_others(struct policy_resolver *resolver);
