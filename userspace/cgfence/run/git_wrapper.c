#include "cgfence/run/git_wrapper.h"

#include <string.h>

#include "base/text.h"
#include "base/wrapper_variables.h"
#include "policy/parse/load.h"
#include "policy/resolve/agent.h"
#include "rules/find_rule.h"

static bool has_rule(const struct policy *policy, enum rule_kind kind, const char *path)
{
	return find_path_rule(policy, kind, path, false) != NULL;
}

static bool lets_run(const struct policy *policy, const char *program)
{
	const bool may_read = (policy->unlisted & UNLISTED_READ) ||
			      has_rule(policy, RULE_READ, program) ||
			      has_rule(policy, RULE_WRITE, program);

	return may_read && !has_rule(policy, RULE_DENY, program) &&
	       !has_rule(policy, RULE_HIDE, program) &&
	       !has_rule(policy, RULE_EXEC_DENY, program) &&
	       (!policy->exec_listed || has_rule(policy, RULE_EXEC_ALLOW, program));
}

static bool all_let_run(const struct policy *policy, const struct ceilings *ceilings,
			const char *program)
{
	FOR_EACH_CEILING(ceiling, ceilings)
	{
		if (!ceiling->audit && !lets_run(ceiling, program))
			return false;
	}
	return lets_run(policy, program);
}

static char **find_variable(const struct strlist *environment, const char *start)
{
	FOR_EACH(entry, environment)
		if (text_after(*entry, start))
			return entry;
	return NULL;
}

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
	AUTO_FREE char *folder = own_file("libexec/cgfence/git", "build/release/git");
	char **path = find_variable(environment, "PATH=");
	const char *search = path ? *path + strlen("PATH=") : NULL;
	AUTO_FREE char *git = search ? program_on_path("git", search) : NULL;

	if (!folder || !git || policy->audit || strchr(folder, ':') || path_beneath(git, folder))
		return;
	AUTO_FREE char *link = xasprintf("%s/git", folder);
	AUTO_FREE char *wrapper = realpath(link, NULL);
	AUTO_FREE char *runner = wrapper ? xasprintf("%s-run", wrapper) : NULL;
	AUTO_FREE char *real_git = realpath(git, NULL);
	if (!wrapper || !real_git || !all_let_run(policy, ceilings, real_git))
		return;
	if (!all_let_run(policy, ceilings, wrapper) || !all_let_run(policy, ceilings, runner)) {
		strlist_adopt(notes,
			      xasprintf("git may skip protected files and still exit 0, as the "
					"rules do not let %s* run",
					wrapper));
		return;
	}
	char *longer = xasprintf("PATH=%s:%s", folder, search);
	free(*path);
	*path = longer;
	if (!find_variable(environment, FOLDER_VARIABLE "="))
		strlist_adopt(environment, xasprintf(FOLDER_VARIABLE "=%s", folder));
	if (protects_huskys_hooks(policy) && !find_variable(environment, HUSKY_VARIABLE "=")) {
		strlist_add(environment, HUSKY_VARIABLE "=0");
		strlist_add(environment, HUSKY_MARK "=1");
	}
}
