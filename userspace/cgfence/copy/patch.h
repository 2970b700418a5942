/* The pending changes as git's patch, made in a scratch repository from their bytes alone. */
#pragma once

#include "cgfence/copy/review.h"

/* Fills in each change's counts of lines. */
int patch_measure(struct review *review);
/* Its paths start at the checkout's top, as `git apply` wants them. */
int patch_write(struct review *review, int output);
