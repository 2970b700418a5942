/*
 * The one path of a denial into the log. It waits in its user's queue until that user's
 * cgfence-explain has put it into words, and is counted as lost if that cannot be done.
 */
#pragma once

#include "cgfence/denial.h"
#include "cgfenced/core/sandbox.h"

/* `is_queued` if the record still counts against the sandbox's share of the ring. */
void explain_kernel_denial(struct sandbox *sandbox, const struct denial *denial, uint32_t count,
			   bool is_queued);
/* `report` is a gateway's `denial`. */
void explain_network_denial(struct sandbox *sandbox, const json_t *report, uint32_t count);
/* Whether all that `viewer` may see are in the log, of the first `taken` that the daemon took. */
bool explainers_have_caught_up(const struct daemon *daemon, uid_t viewer, uint64_t taken);
/* Once it has none pending. */
void explainer_forget(const struct sandbox *sandbox);
/* Denials that get no event of their own. */
void count_lost(struct sandbox *sandbox, uint64_t count);
/* Denials that only the daemon's memory holds. The next daemon counts what is left as lost. */
void count_unlogged(const struct sandbox *sandbox, int64_t change);
