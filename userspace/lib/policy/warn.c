/* Apart from warnings.c, which needs a library that the ceiling's helpers do not link. */
#include "policy/warnings.h"

void policy_warn(struct strlist *ret, const struct rule_source *source, const char *what)
{
	if (!what || ret->count >= MOST_WARNINGS)
		return;
	AUTO_FREE char *text = xasprintf("%s: %s %s", source->origin, source->text, what);
	if (!strlist_has(ret, text))
		strlist_add(ret, text);
}
