/*
 * Under systemd, only a delegated unit's cgroup may be given children. So a sandbox gets a scope of
 * its own in the caller's slice, unless the caller is in such a unit already.
 */
#pragma once

#include "cgfenced/api/connection.h"
#include "cgfenced/core/sandbox.h"

/*
 * 0 once the sandbox for `process` has a scope, or needs none. After -EINPROGRESS the request is
 * answered again when systemd has had its say.
 */
int scope_obtain(struct connection *connection, int process, struct sandbox *sandbox,
		 struct error *error);
/* The connection is closing. */
void scope_abandon(struct scope *scope);

/* In these three, `scope` may be NULL. Replaces the caller's cgroup by the sandbox's parent. */
int scope_choose_parent(const struct scope *scope, struct sandbox *sandbox, char **path,
			struct error *error);
/* Gives the sandbox's cgroup the filters that the caller is under. */
int scope_pass_filters(const struct scope *scope, const struct sandbox *sandbox);
/* For when the command is in the scope, and keeps it alive. Returns 0. */
int scope_vacate(struct scope *scope);

/* Lets the sandbox's scope, if it has one, hold processes itself. */
void scope_make_room(const struct sandbox *sandbox);
