/* Keeps each sandbox's table true to its policy and to the host's mounts. */
#pragma once

#include "cgfenced/core/sandbox.h"

/* Reads the host's mounts, and follows their changes from then on. */
int tables_start(struct daemon *daemon, struct error *error);
/* Notes the mounts of the processes that are about to be confined, where they are not the host's.
 */
int tables_learn_views(struct sandbox *sandbox, const struct u32_array *processes,
		       struct error *error);
/* Compiles the sandbox's policy, and refuses it if it cannot be used on these mounts. */
int tables_compile(struct sandbox *sandbox, struct u32_array *ret, struct error *error);
int tables_install(struct sandbox *sandbox, struct u32_array *table, struct error *error);
/* Brings `effective` up to date, as installing does. */
void tables_note_effective(struct sandbox *sandbox);
/* Compiles and installs, whatever has been mounted since the start. */
int tables_refresh(struct sandbox *sandbox, struct error *error);
void tables_refresh_all_soon(struct daemon *daemon);
