#include "cgfence/run/parents.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/resolve/history.h"
#include "policy/survey/paths.h"
#include "rules/pattern.h"

void parents_make_for(const char *path)
{
	AUTO_FREE char *parent = place_parent(path);

	if (!path_is_shared(parent))
		folder_make(parent, 0700);
}

void parents_make(struct rule_stack rules)
{
	FOR_EACH(rule, &rules.policy->paths) {
		const char *rest;

		if (rule->kind != RULE_WRITE)
			continue;
		AUTO_FREE char *start = pattern_split(rule->pattern, &rest);
		AUTO_FREE char *path = xasprintf("%s%s", start, rest);
		AUTO_FREE char *parent = *rest ? xstrdup(start) : place_parent(start);

		/* Where the sandbox can make the folder itself, it is left to. */
		if (access(parent, F_OK) < 0 && errno == ENOENT && !path_is_shared(parent) &&
		    rules_let_write(rules, path, !rule->files_only) &&
		    !rules_let_write(rules, parent, true))
			folder_make(parent, 0700);
	}
}
