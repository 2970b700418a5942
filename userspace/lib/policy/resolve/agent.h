/* The agents that have a preset, and where one is installed. */
#pragma once

#include "policy/parse/expand.h"
#include "policy/resolve/resolution.h"

struct agent {
	const char *command;
	const char *preset;
	const char *folder; /* in the home */
};

struct policy_set;

/* These three take NULL, and return it for anything that is no agent. */
const struct agent *agent_named(const char *command);
const struct agent *agent_of(const char *program);
const struct agent *agent_of_preset(const char *name);
bool agent_preset_is_loaded(const struct policy_set *set, const char *preset);
/* The values of ${agent_files}: the program, the packages around it, and Node to run them. */
void agent_find_files(const struct variables *variables, const char *program,
		      struct resolution_cache *cache, struct strlist *ret);
/* The outermost node_modules above `path`, or NULL: an agent's parts are sibling packages. */
char *packages_around(const char *path);
/* The absolute path at which execvp() would find it, or NULL. The caller frees it. */
char *program_on_path(const char *program, const char *search_path);
