/* The `limits` of a policy, kept by cgroup controllers. */
#pragma once

#include "cgfenced/core/sandbox.h"

/* By its policy or by a ceiling. */
bool sandbox_has_limits(const struct sandbox *sandbox);
/*
 * A cgroup that holds processes cannot share out memory, so a sandbox with limits goes beside the
 * caller's cgroup instead of beneath it. Cuts `parent` short accordingly.
 */
void cgroup_limits_choose_parent(struct sandbox *sandbox, char *parent);
/* Writes the limits to the sandbox's cgroup. */
int cgroup_limits_apply(struct sandbox *sandbox, struct error *error);
