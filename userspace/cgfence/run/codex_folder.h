/* Codex takes its login only from CODEX_HOME, so stand-ins need a folder of their own. */
#pragma once

#include "cgfence/run/agent_folder.h"

int codex_folder_fill(const struct pair *pair);
void codex_folder_point(const struct policy *policy, struct strlist *environment);
