/*
 * Brings a review's pending changes over. All that needs disk space is written first, out of the
 * way; then each path is switched in one step. A second run finds those done and does the rest.
 */
#pragma once

#include "cgfence/copy/review.h"

struct outcome {
	bool began; /* something in the real folder may have changed */
	bool copy_kept;
};

/* There must be no conflict. The copy is removed unless it is running or still holds something. */
int apply_review(struct review *review, struct copy *copy, struct outcome *ret);
/* Removes what an interrupted `apply` left in the real folder. */
void apply_clear_staging(const struct copy *copy);

/* land.c: the commits, in the same two stages. */
int import_objects(const struct review *review, const struct extraction *extraction);
int import_refs(const struct review *review, const struct extraction *extraction);
