/* The machine's ceilings, and each sandbox's own resolved form of them. */
#pragma once

#include "cgfenced/fleet/state.h"

/* ceiling_file.c */

/* Once the stored bundle is loaded, and the sandboxes adopted. */
void ceilings_start(struct daemon *daemon);
/* Reads the file, and has it checked and applied if it has changed. */
void ceilings_notice_file(struct daemon *daemon);
/* After a change of the file or the bundle. */
void ceilings_changed(struct daemon *daemon);
/* Why no sandbox may start, or NULL. The caller frees it. */
char *ceilings_obstacle(const struct daemon *daemon);

/* ceiling_sandboxes.c */

/* The input of the job that resolves them for the sandbox. Notes their digest in its `renewal`. */
NEVER_NULL char *ceilings_question(void *sandbox);
/* Starts on each sandbox that is not up to date. */
void ceilings_advance(struct daemon *daemon);
/* Whether the file is being checked, or some sandbox is not up to date. */
bool ceilings_are_changing(const struct daemon *daemon);
