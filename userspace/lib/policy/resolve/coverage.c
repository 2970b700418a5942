#include "policy/resolve/coverage.h"

#include <string.h>

#include "rules/find_rule.h"
#include "rules/pattern.h"

void coverage_add(struct coverage *coverage, struct path_rule *rule)
{
	if (rule->files_only || path_rule_is_pattern(rule))
		ARRAY_PUSH(&coverage->patterns, rule);
	else
		*strmap_slot(&coverage->literal, rule->pattern) = rule;
}

bool coverage_has(const struct coverage *coverage, const char *path)
{
	AUTO_FREE char *above = pattern_from_literal(path);

	for (char *slash; (slash = strrchr(above, '/')); *slash = '\0')
		if (strmap_get(&coverage->literal, above))
			return true;
	FOR_EACH(rule, &coverage->patterns)
		if (path_rule_covers(*rule, path, false))
			return true;
	return strmap_get(&coverage->literal, "/") != NULL;
}

void coverage_done(struct coverage *coverage)
{
	strmap_done(&coverage->literal);
	free(coverage->patterns.items);
	*coverage = (struct coverage){ 0 };
}
