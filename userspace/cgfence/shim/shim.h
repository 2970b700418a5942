/* A shim is a script under an agent's name that starts the agent through `cgfence run`. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"
#include "policy/parse/load.h"

/* In the home, beneath a folder that no policy can make writable. */
#define SHIMS_DIR USER_CONFIG_DIR "/shims"
/* What a shim passes to cgfence in place of a command. */
#define SHIM_ENTRY "--from-shim"

/* `flags` are those of `run`. The folder of `program` is searched if PATH has no such name. */
int shim_write(const char *path, const char *program, const struct strlist *flags,
	       struct error *error);
bool shim_is_at(const char *path);
/* As program_on_path() on our own PATH, but passes over shims. */
char *shim_real_program(const char *name);
/* Takes the folder of shims off our PATH, so that nothing we start comes back through one. */
void shims_leave_path(void);
/*
 * Turns a shim's FLAG... -- AGENT ARG... into a command line for `run` or, if `is_confined`, for
 * the agent itself. `ret` ends with NULL.
 */
int shim_command(char *const *words, bool is_confined, struct strlist *ret, struct error *error);
