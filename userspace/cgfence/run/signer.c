#include "cgfence/run/signer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/variables.h"
#include "cgfence/run/companion.h"
#include "cgfence/run/git_settings.h"
#include "policy/parse/load.h"
#include "rules/find_rule.h"
#include "rules/json.h"
#include "rules/signing.h"

#define AGENT_VARIABLE "SSH_AUTH_SOCK"

static char *socket_path(const struct policy *policy)
{
	return xasprintf("%s" SIGNER_SOCKET, policy->tmp);
}

/* Whoever grants the whole agent means programs to use it. */
static bool passes_users_agent(const struct policy *policy)
{
	AUTO_FREE char *agent = realpath(getenv(AGENT_VARIABLE) ?: "", NULL);

	return agent && find_path_rule(policy, RULE_SOCKET, agent, false);
}

void signer_offer(const struct policy *policy, struct strlist *environment)
{
	if (!policy_has_signer(policy))
		return;
	AUTO_FREE char *path = socket_path(policy);
	AUTO_FREE char *gpg = own_program("cgfence-gpg");

	variables_set(environment, SIGNER_VARIABLE, path);
	if (!passes_users_agent(policy))
		variables_set(environment, AGENT_VARIABLE, path);
	if (gpg && policy_lists_use(policy, USE_GPG_SIGN))
		git_setting_add(environment, "gpg.openpgp.program", gpg);
}

static int start(const struct policy *policy, const char *sandbox_id, bool nested)
{
	json_auto_t *plan = json_pack("{ss ss so*}", "sandbox", sandbox_id, "daemon",
				      nested ? INSIDE_SOCKET : CONTROL_SOCKET, "policy",
				      nested ? policy_to_json(policy) : NULL);
	AUTO_FREE char *path = socket_path(policy);
	AUTO_CLOSE int listener = companion_listen(path);

	return companion_start("cgfence-signer", plan, listener);
}

void signer_start(const struct policy *policy, const char *sandbox_id, bool nested,
		  struct strlist *notes)
{
	const int result = policy_has_signer(policy) ? start(policy, sandbox_id, nested) : 0;

	if (result < 0)
		strlist_adopt(notes, xasprintf("your keys cannot be used here, as cgfence-signer "
					       "did not start: %s",
					       strerror(-result)));
}
