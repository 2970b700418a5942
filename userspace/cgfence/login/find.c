#include "cgfence/login/find.h"

#include <fcntl.h>
#include <string.h>

#include "base/json_object_file.h"
#include "base/keeper.h"
#include "base/text.h"
#include "base/variables.h"
#include "cgfence/copy/tree.h"
#include "cgfence/login/servers.h"
#include "cgfence/run/agent_folder.h"
#include "cgfence/run/claude_folder.h"
#include "login/stand_in.h"
#include "policy/environment.h"
#include "policy/resolve/logins.h"
#include "rules/pattern.h"

/* Claude Code remembers a key that was approved by this much of its end. */
#define REMEMBERED_BYTES 20
#define CONSOLE_KEY "primaryApiKey"

struct finder {
	struct rule_stack rules;
	struct agent_login login;
	struct strlist variables; /* that get a stand-in */
	struct strlist denied;    /* patterns */
	json_t *claude_state;
	bool file_is_open; /* though it holds no login yet */
	char *obstacle;
};

static void login_done(struct agent_login *login)
{
	free(login->folder);
	json_decref(login->stored);
	free(login->key);
	free(login->keeper_words);
}

static void finder_done(struct finder *finder)
{
	login_done(&finder->login);
	strlist_done(&finder->variables);
	strlist_done(&finder->denied);
	json_decref(finder->claude_state);
	free(finder->obstacle);
}

static const char *filled(const char *text)
{
	return text && *text ? text : NULL;
}

const char *agent_login_token(const struct agent_login *login, const char *member)
{
	return filled(json_get_text(json_object_get(login->stored, login->kind->tokens), member));
}

static void find_variables(struct finder *finder)
{
	const struct policy *policy = finder->rules.policy;

	for (const char *const *name = finder->login.kind->variables; *name; name++)
		if ((filled(getenv(*name)) || policy->env_from.count) &&
		    policy_keeps_variable(policy, *name) && !policy_has_stand_in(policy, *name) &&
		    !variables_get(&policy->env_set, *name))
			strlist_add(&finder->variables, *name);
}

/* With the drafts that are written beside it. */
static void deny(struct finder *finder, const char *path, const char *more)
{
	AUTO_FREE char *literal = pattern_from_literal(path);

	strlist_adopt(&finder->denied, xasprintf("%s%s", literal, more));
}

static bool has_own_folder(const struct finder *finder)
{
	AUTO_FREE char *own = agent_folder_path(finder->rules.policy, finder->login.kind->agent);

	return own && !finder->rules.policy->private_home &&
	       rules_let_write(finder->rules, own, true);
}

static void find_file(struct finder *finder)
{
	struct agent_login *login = &finder->login;
	const struct login_kind *kind = login->kind;
	AUTO_FREE char *named = path_join(login->folder, kind->file);
	AUTO_FREE char *path = realpath(named, NULL);
	AUTO_FREE char *folder = realpath(login->folder, NULL);
	struct error error;

	if (finder->rules.policy->private_home ||
	    !rules_let_read(finder->rules, path ?: named, false))
		return;
	login->stored = json_object_read(path ?: named, &error);
	const char *key = kind->key ? filled(json_get_text(login->stored, kind->key)) : NULL;
	if (!login->stored) {
		finder->obstacle = xasprintf("%s cannot be read: %s", named, error.text);
	} else if (!path || !folder ||
		   (!key && !agent_login_token(login, kind->access) &&
		    !agent_login_token(login, kind->refresh))) {
		json_decref(TAKE(login->stored));
		finder->file_is_open = true;
	} else if (!has_own_folder(finder)) {
		finder->obstacle = xstrdup("the sandbox may not write ${state}/agents");
	} else {
		AUTO_FREE char *drafts = xasprintf("/%s", kind->drafts ?: "");

		login->key = key ? xstrdup(key) : NULL;
		deny(finder, path, "*");
		if (kind->drafts)
			deny(finder, folder, drafts);
	}
}

static bool conceal(char **text, const char *key)
{
	if (!key || strlen(key) < REMEMBERED_BYTES)
		return false;
	AUTO_FREE char *stand_in = stand_in_of(key, STAND_IN_PREFIX);
	const bool had_whole = stand_in_swap(text, key, stand_in);

	return stand_in_swap(text, key + strlen(key) - REMEMBERED_BYTES,
			     stand_in + strlen(stand_in) - REMEMBERED_BYTES) ||
	       had_whole;
}

static json_t *parse_copy(const char *text)
{
	AUTO_BUFFER struct buffer copy = { 0 };
	struct error unused;

	buffer_add_text(&copy, text);
	return json_object_parse(&copy, &unused);
}

/* A login through the Console leaves an API key in ~/.claude.json. */
static void find_claude_state(struct finder *finder)
{
	const struct policy *policy = finder->rules.policy;
	AUTO_FREE char *named = claude_state_file(policy);
	AUTO_FREE char *path = realpath(named, NULL);
	AUTO_BUFFER struct buffer read = { 0 };

	if (!path || policy->private_home || !rules_let_read(finder->rules, path, false) ||
	    file_read(AT_FDCWD, path, LARGEST_JSON_FILE, &read) < 0)
		return;
	AUTO_FREE char *text = buffer_take(&read);
	json_auto_t *state = strstr(text, CONSOLE_KEY) ? parse_copy(text) : NULL;
	const char *key = filled(json_get_text(state, CONSOLE_KEY));
	bool has_changed = conceal(&text, key);

	FOR_EACH(name, &finder->variables)
		has_changed |= conceal(&text, getenv(*name));
	if (!has_changed)
		return;
	AUTO_FREE char *own = agent_folder_path(policy, "claude");
	if (!has_own_folder(finder) ||
	    !text_equal(variables_get(&policy->env_set, finder->login.kind->folder_variable),
			own)) {
		if (key && !finder->obstacle)
			finder->obstacle = xasprintf("it works with %s itself", named);
		return;
	}
	finder->login.key = key ? xstrdup(key) : NULL;
	finder->claude_state = parse_copy(text);
	deny(finder, path, "*");
}

static void add_secret(const struct finder *finder, const char *name, const char *ending,
		       const struct strlist *hosts, struct strlist *findings)
{
	FOR_EACH(host, hosts)
		strlist_adopt(findings, xasprintf("%s %s%s %s", finder->login.kind->name, name,
						  ending, *host));
}

static void add_findings(const struct finder *finder, const struct strlist *hosts,
			 struct strlist *findings)
{
	const struct agent_login *login = &finder->login;
	const char *name = login->kind->name;

	FOR_EACH(variable, &finder->variables)
		add_secret(finder, *variable, "", hosts, findings);
	if (login->key)
		add_secret(finder, name, SECRET_OF_KEY, hosts, findings);
	if (json_is_object(json_object_get(login->stored, login->kind->tokens)))
		add_secret(finder, name, SECRET_OF_ACCESS, hosts, findings);
	if (agent_login_token(login, login->kind->refresh))
		strlist_adopt(findings, xasprintf("%s %s" SECRET_OF_REFRESH " %s", name, name,
						  login->kind->token_host));
	FOR_EACH(pattern, &finder->denied)
		strlist_adopt(findings, xasprintf("%s " LOGIN_DENY " %s", name, *pattern));
}

static void find(struct finder *finder, char *const *words, struct strlist *findings)
{
	const struct login_kind *kind = finder->login.kind;
	const bool is_claude = text_equal(kind->agent, "claude");
	const char *moved = (is_claude ? filled(getenv(CLAUDE_LOGIN_VARIABLE)) : NULL)
				    ?: filled(getenv(kind->folder_variable));
	AUTO_STRLIST struct strlist hosts = { 0 };

	finder->login.folder =
		moved ? xstrdup(moved) : path_join(finder->rules.policy->home, kind->folder);
	find_variables(finder);
	find_file(finder);
	if (is_claude)
		find_claude_state(finder);
	if (finder->obstacle || (!finder->variables.count && !finder->denied.count))
		return;
	finder->obstacle = is_claude && getenv("CLAUDE_CODE_CLIENT_CERT")
				   ? xstrdup("it shows a client certificate")
				   : login_find_servers(kind, finder->login.folder, words, &hosts);
	if (!finder->obstacle)
		add_findings(finder, &hosts, findings);
}

void agent_logins_find(struct rule_stack rules, char *const *words, struct policy_spec *spec,
		       struct agent_logins *ret, struct strlist *notes)
{
	FOR_EACH(name, &rules.policy->logins) {
		AUTO(finder_done)
		struct finder finder = { rules,
					 { .kind = login_kind_named(*name) },
					 .obstacle = NULL };
		const size_t before = spec->logins.count;

		if (!finder.login.kind || rules.policy->audit)
			continue;
		find(&finder, words, &spec->logins);
		if (finder.obstacle)
			strlist_adopt(notes,
				      xasprintf("the sandbox holds your real login to %s, as %s",
						finder.login.kind->title, finder.obstacle));
		else if (before == spec->logins.count && finder.file_is_open &&
			 text_equal(rules.policy->agent, finder.login.kind->agent))
			strlist_adopt(
				notes,
				xasprintf("if you log in to %s here, this sandbox can read that "
					  "login. Later ones get stand-ins",
					  finder.login.kind->title));
		if (before == spec->logins.count)
			continue;
		ARRAY_PUSH(ret, finder.login);
		finder.login = (struct agent_login){ 0 };
		if (finder.claude_state)
			ret->claude_state = TAKE(finder.claude_state);
	}
}

void agent_logins_done(struct agent_logins *logins)
{
	FOR_EACH(login, logins)
		login_done(login);
	free(logins->items);
	json_decref(logins->claude_state);
}
