/* A sandbox's cgroup, from confining it to its end. */
#pragma once

#include "cgfenced/core/sandbox.h"

/* Opens the cgroup at its recorded path, if that is still the sandbox's own. */
int sandbox_open_cgroup(struct sandbox *sandbox);
int sandbox_confine(struct sandbox *sandbox, struct error *error);
/* Ends it when the process of `pidfd` exits. -1 for none. */
int sandbox_watch(struct sandbox *sandbox, int pidfd, struct error *error);
/* For one that confines nobody any more. Its `stop` event follows its last denial. */
void sandbox_finish(struct sandbox *sandbox, const char *how);
void sandboxes_finish_if_gone(struct daemon *daemon);
/* Its processes go free. */
int sandbox_detach(struct sandbox *sandbox, struct error *error);
/* Undoes what was done in the kernel and on disk. */
void sandbox_dismantle(struct sandbox *sandbox, json_t *stop);
/* Takes each sandbox a step further. Only this removes one. */
void sandboxes_advance(struct daemon *daemon);
