/* What an outermost sandbox, with all in it, and its user may take of the daemon's resources. */
#pragma once

#include "cgfenced/core/sandbox.h"

/* Whether there is room for it, at its present size, in memory and in /run. */
int quota_check(const struct sandbox *sandbox, struct error *error);
/* How many pairs of a name and an address it may remember. */
uint32_t quota_of_leases(const struct sandbox *sandbox);
/* Refuses a sandbox that asks or starts children too fast. */
int quota_spend_turn(struct sandbox *sandbox, struct error *error);
