#include "cgfence/run/gemini.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/run/variables.h"
#include "policy/parse/load.h"
#include "rules/find_rule.h"

#define SETTINGS_VARIABLE "GEMINI_CLI_SYSTEM_SETTINGS_PATH"
#define DEFAULTS_VARIABLE "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"
#define TRUST_VARIABLE "GEMINI_CLI_TRUSTED_FOLDERS_PATH"
#define HOOK_FILE "policies/gemini-hook.json"

/* Gemini CLI passes over any other file of system settings. */
static bool is_roots_alone(const char *file)
{
	AUTO_FREE char *path = xstrdup(file);
	struct stat status;

	for (; *path; *strrchr(path, '/') = '\0')
		if (stat(path, &status) < 0 || status.st_uid != 0 ||
		    (status.st_mode & (S_IWGRP | S_IWOTH)))
			return false;
	return true;
}

static char *machines_defaults(const struct strlist *environment)
{
	const char *defaults = environment_get(environment, DEFAULTS_VARIABLE);
	const char *settings = environment_get(environment, SETTINGS_VARIABLE);
	AUTO_FREE char *folder =
		settings && *settings ? path_parent(settings) : xstrdup("/etc/gemini-cli");

	return defaults && *defaults ? xstrdup(defaults)
				     : path_join(folder, "system-defaults.json");
}

void gemini_add_hook(const struct policy *policy, struct strlist *environment,
		     struct strlist *notes)
{
	AUTO_FREE char *hook = own_file("share/cgfence/" HOOK_FILE, HOOK_FILE);
	AUTO_FREE char *theirs = machines_defaults(environment);
	AUTO_FREE char *obstacle = NULL;

	if (!hook || !find_path_rule(policy, RULE_READ, hook, false))
		obstacle = xstrdup("the sandbox cannot read cgfence's " HOOK_FILE);
	else if (!is_roots_alone(hook))
		obstacle = xasprintf("Gemini CLI takes %s only from folders that are root's alone",
				     hook);
	else if (!text_equal(theirs, hook) && access(theirs, F_OK) == 0)
		obstacle = xasprintf("the hook would take the place of %s", theirs);
	else
		environment_set(environment, DEFAULTS_VARIABLE, hook);
	if (obstacle)
		strlist_adopt(notes, xasprintf("the model is told of denials only if your settings "
					       "have `cgfence hook gemini` under AfterTool, as %s",
					       obstacle));
}

void gemini_plan_copies(const struct policy *policy, const struct strlist *environment,
			struct agent_copies *copies)
{
	const char *own = environment_get(environment, TRUST_VARIABLE);
	const char *moved = getenv(TRUST_VARIABLE);

	if (!own || !policy->state || !path_beneath(own, policy->state) || text_equal(own, moved))
		return;
	char *real = moved && *moved ? xstrdup(moved)
				     : path_join(policy->home, ".gemini/trustedFolders.json");
	ARRAY_PUSH(copies, (struct agent_copy){ COPY_JSON, real, xstrdup(own), NULL, NULL });
}
