/* A container's own policy. The sandbox's holds for it too, but for what is marked as its own. */
#pragma once

#include "base/mounts.h"
#include "engine/session.h"

/* Allows all that the sandbox may. */
void own_rules_begin(const struct policy *sandbox, struct policy *ret);
/* `network` is as `inspect` gives it. */
void own_rules_add_network(struct policy *policy, const json_t *network);
void own_rules_add_loopback(struct policy *policy);
/*
 * Adds what the engine has mounted of its own accord. `binds` are the sources that were allowed.
 * Fails unless each is what was mounted, as a link may have taken its place since.
 */
int own_rules_add_mounts(struct policy *policy, const struct mounts *host,
			 const struct mounts *inside, const struct strlist *binds,
			 struct error *error);
void own_rules_add_path(struct policy *policy, enum rule_kind kind, const char *path);
