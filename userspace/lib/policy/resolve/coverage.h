/* A set of grants, for asking whether a path is covered. It does not own them. */
#pragma once

#include "base/strmap.h"
#include "rules/policy.h"

struct coverage {
	struct strmap literal;
	ARRAY(const struct path_rule *) patterns;
};

#define AUTO_COVERAGE AUTO(coverage_done)

void coverage_add(struct coverage *coverage, struct path_rule *rule);
/* `path` is taken for a file. */
bool coverage_has(const struct coverage *coverage, const char *path);
void coverage_done(struct coverage *coverage);
