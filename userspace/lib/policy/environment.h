/* The `env` section. */
#pragma once

#include "base/error.h"
#include "rules/policy.h"

/* Before a pattern in `env_keep`: only the name decides for these variables, not the value. */
#define ENV_ANY_VALUE "any-value:"
/* A shorter secret gets no stand-in within other variables. */
#define SHORTEST_REPLACED_SECRET 8

/* Appends to `ret` what the command gets of `inherited`: `drop`, `keep`, TMPDIR, then `set`. */
void policy_environment(const struct policy *policy, char *const *inherited, struct strlist *ret);
/* The item of `env.drop` that removes this NAME=VALUE of `inherited`, or NULL. */
const char *policy_drops_variable(const struct policy *policy, char *const *inherited,
				  const char *entry);
/* Whether the user has asked for this variable, whatever it holds. */
bool policy_keeps_variable(const struct policy *policy, const char *name);
/* Such as "its value holds a private key", for an item of `env.drop`. */
NEVER_NULL const char *env_drop_reason(const char *item);
/* Refuses an item of `env.drop` that names an unknown kind of value. */
int env_drop_check(const char *item, struct error *error);
/* Names the variables that are dropped for their values, which no policy's text reveals. */
void policy_note_environment(const struct policy *policy, char *const *inherited,
			     struct strlist *notes);
/* The names of the first hundred that are dropped, and get no stand-in. */
void policy_list_dropped(const struct policy *policy, char *const *inherited, struct strlist *ret);
/* The entry NAME=VALUE, or NULL. */
char **environment_find(const struct strlist *environment, const char *name);
/* Whether `secrets` names this variable. */
bool policy_has_stand_in(const struct policy *policy, const char *name);
