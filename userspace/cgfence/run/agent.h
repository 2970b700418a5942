/* What a known agent's command line needs so that it works well inside a sandbox. */
#pragma once

#include "base/strlist.h"

/* The hooks find cgfence through this variable, so that their command is always the same. */
#define PROGRAM_VARIABLE "CGFENCE_PROGRAM"

/*
 * If `words` starts Claude Code or Codex, adds the hook that reports denials and, when
 * `enforcing`, switches the agent's own sandbox off. Returns whether the agent takes a hook, as
 * Gemini CLI does too.
 */
bool agent_adapt(struct strlist *words, bool enforcing, struct strlist *notes);
void words_insert(struct strlist *words, size_t at, const char *word);
