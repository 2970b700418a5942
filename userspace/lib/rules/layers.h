/* The policies that must all agree: a sandbox's own, those of the sandboxes above it, the ceilings.
 */
#pragma once

#include "cgfence/limits.h"
#include "rules/policy.h"

/* The file's, the bundle's and one on trial. */
#define CEILINGS_MAX 3
#define LAYERS_MAX (1 + LIMIT_NESTING + CEILINGS_MAX)

struct layers {
	const struct policy *items[LAYERS_MAX];
	size_t count;
};

#define ONE_LAYER(policy) (&(struct layers){ { policy }, 1 })
