#include "cgfence/run/git_wrapper.h"

#include <string.h>

#include "base/text.h"
#include "base/wrapper_variables.h"
#include "policy/environment.h"
#include "policy/parse/load.h"
#include "policy/resolve/agent.h"
#include "rules/verdicts.h"

/* `core.hooksPath` is .husky up to version 8, and ends in /_ from version 9. */
static bool protects_huskys_hooks(const struct policy *policy)
{
	FOR_EACH(rule, &policy->paths) {
		const char *name = strrchr(rule->pattern, '/');

		if (rule->kind == RULE_PROTECT &&
		    (text_equal(name, "/.husky") || text_equal(name, "/_")))
			return true;
	}
	return false;
}

void git_wrapper_offer(const struct policy *policy, const struct ceilings *ceilings,
		       struct strlist *environment, struct strlist *notes)
{
	const struct rule_stack rules = { policy, ceilings };
	AUTO_FREE char *folder = own_file("libexec/cgfence/git", "build/release/git");
	char **path = environment_find(environment, "PATH");
	const char *search = path ? *path + strlen("PATH=") : NULL;
	AUTO_FREE char *git = search ? program_on_path("git", search) : NULL;

	if (!folder || !git || policy->audit || strchr(folder, ':') || path_beneath(git, folder))
		return;
	AUTO_FREE char *link = xasprintf("%s/git", folder);
	AUTO_FREE char *wrapper = realpath(link, NULL);
	AUTO_FREE char *runner = wrapper ? xasprintf("%s-run", wrapper) : NULL;
	AUTO_FREE char *real_git = realpath(git, NULL);
	if (!wrapper || !real_git || !rules_let_run(rules, real_git))
		return;
	if (!rules_let_run(rules, wrapper) || !rules_let_run(rules, runner)) {
		strlist_adopt(notes,
			      xasprintf("git may skip protected files and still exit 0, as the "
					"rules do not let %s* run",
					wrapper));
		return;
	}
	char *longer = xasprintf("PATH=%s:%s", folder, search);
	free(*path);
	*path = longer;
	if (!environment_find(environment, FOLDER_VARIABLE))
		strlist_adopt(environment, xasprintf(FOLDER_VARIABLE "=%s", folder));
	if (protects_huskys_hooks(policy) && !environment_find(environment, HUSKY_VARIABLE)) {
		strlist_add(environment, HUSKY_VARIABLE "=0");
		strlist_add(environment, HUSKY_MARK "=1");
	}
}
