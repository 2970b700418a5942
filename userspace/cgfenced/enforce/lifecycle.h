/* A sandbox's cgroup, from confining it to its end. */
#pragma once

#include "cgfenced/core/sandbox.h"

/* Opens the cgroup at its recorded path, if that is still the sandbox's own. */
int sandbox_open_cgroup(struct sandbox *sandbox);
int sandbox_confine(struct sandbox *sandbox, struct error *error);
/* Ends it when the process of `pidfd` exits. -1 for none. */
int sandbox_watch(struct sandbox *sandbox, int pidfd, struct error *error);
/* Takes over the sandboxes of an earlier daemon. */
void sandboxes_adopt(struct daemon *daemon);

/* It ends once the event loop sees it empty. */
void sandbox_kill_soon(struct sandbox *sandbox);
/* After each of these the sandbox may be gone. */
void sandbox_kill(struct sandbox *sandbox, bool then_end);
void sandbox_finish_if_gone(struct sandbox *sandbox);
/* The same at once, with no look at what it left. */
void sandbox_end_if_gone(struct sandbox *sandbox);
/* Its processes go free. */
int sandbox_detach(struct sandbox *sandbox, struct error *error);

/* Undoes what was done in the kernel and on disk. */
void sandbox_dismantle(struct sandbox *sandbox);
/* Answers those who wait for the sandbox to be empty. */
void answer_stops(const struct sandbox *sandbox, bool ended);
