#include "cgfence/run/claude_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/run/agent_folder.h"
#include "cgfence/run/variables.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

#define FOLDER_VARIABLE "CLAUDE_CONFIG_DIR"
#define STATE_FILE ".claude.json"
#define OLD_STATE_FILE ".config.json"

static const char *const linked_names[] = {
	"*.md",
	"agent-memory",
	"agents",
	"commands",
	"dev-mods",
	"hooks",
	"keybindings.json",
	"output-styles",
	"rules",
	"policy-limits.json*",
	"remote-settings.json",
	"scripts",
	"skills",
	"settings.json",
	"settings.local.json",
	"statusline*",
	"themes",
	"workflows",
};
static const char *const keys_that_run[] = {
	"mcpServers", "allowedTools", "env", "apiKeyHelper", "bypassPermissionsModeAccepted", NULL
};
/* The login and the memory stay in the user's folder. */
static const char *const variables_of_real_folder[] = { CLAUDE_LOGIN_VARIABLE,
							"CLAUDE_CODE_REMOTE_MEMORY_DIR" };

static bool is_setting(UNUSED const struct pair *pair, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(linked_names); i++)
		if (pattern_name_matches(linked_names[i], name))
			return true;
	return false;
}

static bool is_part_of_plugins(UNUSED const struct pair *pair, const char *name)
{
	return !text_equal(name, "data") && !text_equal(name, "store") &&
	       !pattern_name_matches("*.lock", name) && !pattern_name_matches(".*", name);
}

static bool is_open_project(const struct pair *pair, const char *name)
{
	AUTO_FREE char *path = path_join(pair->real, name);
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO_NODE struct node own = { 0 };

	/* Transcripts that were begun in the sandbox's folder stay there. */
	return real && find_path_rule(pair->rules.policy, RULE_WRITE, real, true) &&
	       node_read(pair->own, name, &own) == 0 && !S_ISDIR(own.mode);
}

/* A link needs its target, and Claude Code would make these at once. */
static void make_projects(const struct policy *policy)
{
	FOR_EACH(rule, &policy->paths) {
		const char *rest;

		if (rule->kind != RULE_WRITE ||
		    !text_equal(rule->source.text, "${claude_projects}"))
			continue;
		AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
		AUTO_FREE char *store = path_parent(path);
		AUTO_FREE char *top = path_parent(store);

		folder_make(top, 0700);
		folder_make(path, 0700);
	}
}

static int make_links(struct rule_stack rules, const char *real)
{
	const struct policy *policy = rules.policy;
	AUTO(pair_done) struct pair top = pair_open(rules, real, "claude");
	AUTO(pair_done) struct pair plugins = pair_beneath(&top, "plugins");
	AUTO(pair_done) struct pair projects = pair_beneath(&top, "projects");

	if (text_equal(policy->agent, "claude"))
		make_projects(policy);
	return pair_link_entries(&top, is_setting)
		       ?: pair_link(&top, "history.jsonl")
		       ?: pair_link_entries(&plugins, is_part_of_plugins)
				  ?: pair_link_entries(&projects, is_open_project);
}

char *claude_state_file(const struct policy *policy)
{
	const char *moved = getenv(FOLDER_VARIABLE);
	AUTO_FREE char *old = moved && *moved ? path_join(moved, OLD_STATE_FILE)
					      : path_join(policy->home, ".claude/" OLD_STATE_FILE);

	return access(old, F_OK) == 0
		       ? TAKE(old)
		       : path_join(moved && *moved ? moved : policy->home, STATE_FILE);
}

static void plan_copies(const char *real, const char *own, char *state_file, json_t *state,
			struct agent_copies *copies)
{
	static const char *const of_plugins[] = { "plugins/data", "plugins/store" };

	ARRAY_PUSH(copies, (struct agent_copy){ COPY_JSON, state_file, path_join(own, STATE_FILE),
						keys_that_run, json_incref(state) });
	for (size_t i = 0; i < COUNT_OF(of_plugins); i++)
		ARRAY_PUSH(copies,
			   (struct agent_copy){ COPY_NEW_ENTRIES, path_join(real, of_plugins[i]),
						path_join(own, of_plugins[i]), NULL, NULL });
}

void claude_folder_prepare(struct rule_stack rules, json_t *state, struct strlist *environment,
			   struct agent_copies *copies, struct strlist *notes)
{
	const struct policy *policy = rules.policy;
	AUTO_FREE char *own = agent_folder_path(policy, "claude");
	const char *moved = getenv(FOLDER_VARIABLE);

	if (!own || !text_equal(environment_get(environment, FOLDER_VARIABLE), own))
		return;
	/* It then has all its files in that home, where the user's hooks would not be found. */
	if (policy->private_home) {
		environment_set(environment, FOLDER_VARIABLE, NULL);
		return;
	}
	moved = moved && *moved ? moved : NULL;
	AUTO_FREE char *real = moved ? xstrdup(moved) : path_join(policy->home, ".claude");
	const int result = *real == '/' ? make_links(rules, real) : -EINVAL;
	if (result < 0) {
		environment_set(environment, FOLDER_VARIABLE, moved);
		strlist_adopt(notes,
			      xasprintf("Claude Code can neither save its state nor run a new "
					"plugin's hooks, as %s cannot be linked to %s: %s",
					own, real, strerror(-result)));
		return;
	}
	for (size_t i = 0; i < COUNT_OF(variables_of_real_folder); i++)
		if (!environment_get(environment, variables_of_real_folder[i]))
			environment_set(environment, variables_of_real_folder[i], real);
	environment_set(environment, OUTER_PREFIX FOLDER_VARIABLE, moved ?: "");
	plan_copies(real, own, claude_state_file(policy), state, copies);
}
