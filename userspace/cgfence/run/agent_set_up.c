#include "cgfence/run/agent_set_up.h"

#include <string.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/run/agent.h"
#include "cgfence/run/claude_folder.h"
#include "cgfence/run/codex_folder.h"
#include "cgfence/run/codex_trust.h"
#include "cgfence/run/gemini.h"
#include "cgfence/run/variables.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/codex_worktrees.h"
#include "rules/find_rule.h"

/* As --write, so that the workspace's restrictions and git's checked writes hold there too. */
void agent_widen_request(char *const *words, struct policy_spec *request)
{
	AUTO_FREE char *worktrees = codex_worktrees_wanted(words, request->home);

	if (worktrees && !request->private_home && !strlist_has(&request->write, worktrees))
		strlist_add(&request->write, worktrees);
}

static void note_missing_preset(const struct agent *agent, const struct agent_launch *launch)
{
	const struct policy *policy = launch->rules.policy;
	AUTO_FREE char *folder = path_join(policy->home, agent->folder);

	if (!policy->agent && !policy->private_home &&
	    !find_path_rule(policy, RULE_READ, folder, true) &&
	    !find_path_rule(policy, RULE_WRITE, folder, true))
		strlist_adopt(launch->notes,
			      xasprintf("this policy does not give %s its login and settings. To "
					"have them, add -p %s",
					agent->command, agent->preset));
}

static void adapt(const struct agent_launch *launch)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

	if (!agent_adapt(launch->words, !launch->rules.policy->audit, launch->notes))
		return;
	environment_set(launch->environment, PROGRAM_VARIABLE, program ?: "cgfence");
	if (text_equal(launch->rules.policy->agent, "codex"))
		codex_settle_trust(launch->rules.policy, launch->words, launch->notes);
	if (text_equal(basename(launch->words->items[0]), "gemini"))
		gemini_add_hook(launch->rules.policy, launch->environment, launch->notes);
}

void agent_set_up(const struct agent_launch *launch)
{
	const struct agent *agent = agent_of(launch->request->command);

	if (agent)
		note_missing_preset(agent, launch);
	if (launch->in_codex_folder)
		codex_folder_point(launch->rules.policy, launch->environment);
	claude_folder_prepare(launch->rules, launch->logins->claude_state, launch->environment,
			      launch->copies, launch->notes);
	gemini_plan_copies(launch->rules.policy, launch->environment, launch->copies);
	if (!launch->is_plain)
		adapt(launch);
}
