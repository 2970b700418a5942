/*
 * Under systemd, only a delegated unit's cgroup may be given children. So a sandbox gets a scope of
 * its own in the caller's slice, unless the caller is in such a unit already.
 */
#pragma once

#include "cgfenced/core/sandbox.h"

/* Asks for one for the sandbox of `process`, and wakes the daemon later. NULL if it needs none. */
struct scope *scope_begin(const struct sandbox *sandbox, int process);
/* Replaces the path of the caller's cgroup by the scope's. */
int scope_take_place(const struct scope *scope, char **path, struct error *error);
/* These take NULL too. -EINPROGRESS until systemd has had its say. */
int scope_outcome(const struct scope *scope, struct error *error);
/* It stays in `count` for as long as systemd may yet answer. */
void scope_abandon(struct scope *scope, size_t *count);
/* Gives the sandbox's cgroup the filters that the caller is under. */
int scope_pass_filters(const struct scope *scope, const struct sandbox *sandbox);
/* For when the command is in the scope, and keeps it alive. */
void scope_vacate(struct scope *scope);

/* Lets the sandbox's scope, if it has one, hold processes itself. */
void scope_make_room(const struct sandbox *sandbox);
