/* The policies that must all agree: a sandbox's own first, then those of the sandboxes above it. */
#pragma once

#include "cgfence/limits.h"
#include "policy/policy.h"

#define LAYERS_MAX (1 + LIMIT_NESTING)

struct layers {
	const struct policy *items[LAYERS_MAX];
	size_t count;
};

#define ONE_LAYER(policy) (&(struct layers){ { policy }, 1 })
