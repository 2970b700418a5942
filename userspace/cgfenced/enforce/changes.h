/* What each kind of change does to a sandbox's rules, and says in the log. */
#pragma once

#include "cgfenced/enforce/update.h"

/* Fills in `next`. */
int change_prepare(struct sandbox *sandbox, struct change *change, struct error *error);
/* Puts `next` in force, and leaves the earlier rules in its place. */
int change_commit(struct sandbox *sandbox, struct change *change, struct job_result *compiled,
		  struct error *error);
/* "read", "write" or "reach". */
const char *access_verb(const char *access);
