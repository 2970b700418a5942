#include "cgfence/run/code_host.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/variables.h"
#include "cgfence/run/git_settings.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/code_host.h"
#include "policy/resolve/history.h"
#include "process/program.h"
#include "rules/find_rule.h"
#include "rules/hosts.h"

#define PATIENCE_MS 8000
#define USER_VARIABLE "CGFENCE_GIT_USER"
#define GIT_TOKEN_VARIABLE "CGFENCE_GIT_TOKEN"

/* Takes `environment` over. Returns the output, or NULL if the program fails. */
static char *output_of(const char *const *arguments, struct strlist environment, const char *input)
{
	const struct buffer given = { (char *)input, strlen(input), 0 };
	AUTO_BUFFER struct buffer output = { 0 };

	variables_set(&environment, "GIT_TERMINAL_PROMPT", "0");
	variables_set(&environment, "GIT_ASKPASS", "false");
	variables_set(&environment, "GCM_INTERACTIVE", "never");
	system_environment(&environment);
	const int status =
		arguments[0]
			? program_run(&(struct program_call){ arguments, environment.items, &given,
							      &output, NULL, PATIENCE_MS })
			: -1;
	strlist_done(&environment);
	return status == 0 ? buffer_take(&output) : NULL;
}

static char *line_after(const char *text, const char *start)
{
	for (const char *line = text; line && *line;
	     line += strcspn(line, "\n"), line += *line != 0)
		if (text_after(line, start))
			return xstrndup(line + strlen(start),
					strcspn(line + strlen(start), "\r\n"));
	return NULL;
}

static bool is_within_reach(const struct policy *policy, const struct history *history,
			    const char *path)
{
	return !history->is_complete || history_covers(history, path) || path_is_shared(path) ||
	       find_path_rule(policy, RULE_WRITE, path, false);
}

/* It runs unconfined, so not one that a sandbox could have put on PATH. */
static char *find_gh(const struct policy *policy)
{
	AUTO_FREE char *named = program_on_path("gh", getenv("PATH"));
	AUTO_FREE char *real = named ? realpath(named, NULL) : NULL;
	AUTO_HISTORY struct history history = { 0 };
	struct error damaged;

	if (real && history_load(policy->home, &history, &damaged) == 0 &&
	    !is_within_reach(policy, &history, named) && !is_within_reach(policy, &history, real))
		return TAKE(named);
	return system_program("gh");
}

static const char *variable_of_gh(const char *host)
{
	return text_equal(host, GITHUB) || host_pattern_matches("*.ghe.com", host)
		       ? "GH_TOKEN"
		       : "GH_ENTERPRISE_TOKEN";
}

/* gh would give an enterprise token for any host, such as that of a repository from elsewhere. */
static char *token_of_gh(const struct policy *policy)
{
	const char *host = policy->code_host, *variable = variable_of_gh(host);
	const bool is_meant = text_equal(host, GITHUB) || text_equal(host, getenv("GH_HOST"));
	const char *given = getenv(variable)
				    ?: text_equal(host, GITHUB) ? getenv("GITHUB_TOKEN")
								: NULL;
	static const char *const variables[] = { "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN",
						 "GITHUB_ENTERPRISE_TOKEN" };
	struct strlist environment = { 0 };

	if (is_meant && given && *given)
		return xstrdup(given);
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		variables_set(&environment, variables[i], "");
	AUTO_FREE char *gh = find_gh(policy);
	AUTO_FREE char *output = output_of(
		(const char *[]){ gh, "auth", "token", "--hostname", host, NULL }, environment, "");
	return line_after(output, "");
}

static void ask_git(const struct policy *policy, struct code_host_login *ret)
{
	AUTO_FREE char *git = system_program("git");
	const char *url = policy->code_host_urls.count ? policy->code_host_urls.items[0] : NULL;
	AUTO_FREE char *question = url ? xasprintf("url=%s\n\n", url)
				       : xasprintf("url=https://%s\n\n", policy->code_host);
	AUTO_FREE char *answer = output_of((const char *[]){ git, "credential", "fill", NULL },
					   (struct strlist){ 0 }, question);

	ret->token = line_after(answer, "password=");
	ret->user = line_after(answer, "username=");
}

/* Only the server knows it for certain: a sandbox can change refs/remotes/origin/HEAD. */
static char *default_branch(const struct policy *policy, const struct code_host_login *login,
			    const char *url)
{
	AUTO_FREE char *git = system_program("git");
	AUTO_FREE char *full = xasprintf("%s.git", url);
	struct strlist environment = { 0 };

	code_host_offer(policy, login, &environment);
	if (login->variable)
		variables_set(&environment, login->variable, login->token);
	AUTO_FREE char *listing =
		output_of((const char *[]){ git, "ls-remote", "--symref", full, "HEAD", NULL },
			  environment, "");
	AUTO_FREE char *ref = line_after(listing, "ref: ");

	if (!ref)
		return NULL;
	*strchrnul(ref, '\t') = '\0';
	return ref_pattern_is_valid(ref) ? TAKE(ref) : NULL;
}

void code_host_ask(const struct policy *policy, struct policy_spec *spec,
		   struct code_host_login *ret, struct strlist *notes)
{
	ret->token = token_of_gh(policy);
	const bool is_github =
		ret->token || text_equal(variable_of_gh(policy->code_host), "GH_TOKEN");
	if (!ret->token)
		ask_git(policy, ret);
	if (is_github)
		variables_set(&spec->code_host, CODE_HOST_API, "1");
	if (ret->token && *ret->token) {
		ret->variable = is_github ? variable_of_gh(policy->code_host) : GIT_TOKEN_VARIABLE;
		variables_set(&spec->code_host, CODE_HOST_TOKEN, ret->variable);
	} else {
		strlist_adopt(notes, xasprintf("neither gh nor git's credential helper has a login "
					       "for %s; log in outside",
					       policy->code_host));
	}
	FOR_EACH(url, &policy->code_host_urls) {
		AUTO_FREE char *branch = default_branch(policy, ret, *url);

		if (branch)
			variables_set(&spec->code_host, *url, branch);
		else
			strlist_adopt(
				notes,
				xasprintf("nothing can be pushed to %s, as it did not say which "
					  "branch is its default; try `git ls-remote` outside",
					  *url));
	}
}

void code_host_offer(const struct policy *policy, const struct code_host_login *login,
		     struct strlist *environment)
{
	if (!login->variable)
		return;
	AUTO_FREE char *key = xasprintf("credential.https://%s.helper", policy->code_host);
	AUTO_FREE char *helper =
		xasprintf("!f() { test $1 != get || printf '%%s=%%s\\n' username \"$" USER_VARIABLE
			  "\" password \"$%s\"; }; f",
			  login->variable);

	/* The empty one drops the user's helpers, which would store the stand-in or erase the
	 * token. */
	git_setting_add(environment, key, "");
	git_setting_add(environment, key, helper);
	variables_set(environment, USER_VARIABLE, login->user ?: "x-access-token");
	if (!text_equal(login->variable, GIT_TOKEN_VARIABLE))
		variables_set(environment, "GH_HOST", policy->code_host);
}

void code_host_login_done(struct code_host_login *login)
{
	free(login->user);
	free(login->token);
}
