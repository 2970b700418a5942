#include "cgfence/run/claude_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/run/variables.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

#define FOLDER_VARIABLE "CLAUDE_CONFIG_DIR"
/* Empty if the user has none. */
#define OUTER_VARIABLE "CGFENCE_CLAUDE_CONFIG_DIR"
#define IN_STATE "/agents/claude"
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
static const char *const variables_of_real_folder[] = { "CLAUDE_SECURESTORAGE_CONFIG_DIR",
							"CLAUDE_CODE_REMOTE_MEMORY_DIR" };

/* The user's folder or one in it, and its counterpart. */
struct pair {
	const struct policy *policy;
	char *real;
	int own;
};

static void pair_done(struct pair *pair)
{
	free(pair->real);
	close_fd(&pair->own);
}

void claude_folder_recall(void)
{
	const char *outer = getenv(OUTER_VARIABLE);

	if (!outer || !strstr(getenv(FOLDER_VARIABLE) ?: "", IN_STATE))
		return;
	if (*outer)
		setenv(FOLDER_VARIABLE, outer, true);
	else
		unsetenv(FOLDER_VARIABLE);
	unsetenv(OUTER_VARIABLE);
}

/* A sandbox may be at work in these folders, so no link is followed. */
static int make_folder(int parent, const char *name)
{
	if (parent < 0)
		return parent;
	if (mkdirat(parent, name, 0700) < 0 && errno != EEXIST)
		return -errno;
	return tree_open(parent, name, O_PATH | O_DIRECTORY);
}

/* -EEXIST if something else has the name. */
static int make_link(const struct pair *pair, const char *name)
{
	AUTO_FREE char *target = path_join(pair->real, name);
	AUTO_NODE struct node node = { 0 };

	if (symlinkat(target, pair->own, name) == 0)
		return 0;
	if (errno != EEXIST)
		return -errno;
	const int result = node_read(pair->own, name, &node);
	if (result < 0 || text_equal(node.link, target))
		return result;
	if (unlinkat(pair->own, name, S_ISDIR(node.mode) ? AT_REMOVEDIR : 0) < 0)
		return errno == ENOTEMPTY ? -EEXIST : -errno;
	return symlinkat(target, pair->own, name) < 0 ? -errno : 0;
}

static bool is_setting(const struct pair *pair, const char *name)
{
	(void)pair;
	for (size_t i = 0; i < COUNT_OF(linked_names); i++)
		if (pattern_name_matches(linked_names[i], name))
			return true;
	return false;
}

static bool is_part_of_plugins(const struct pair *pair, const char *name)
{
	(void)pair;
	return !text_equal(name, "data") && !text_equal(name, "store") &&
	       !pattern_name_matches("*.lock", name) && !pattern_name_matches(".*", name);
}

static bool is_open_project(const struct pair *pair, const char *name)
{
	AUTO_FREE char *path = path_join(pair->real, name);
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO_NODE struct node own = { 0 };

	/* Transcripts that were begun in the sandbox's folder stay there. */
	return real && find_path_rule(pair->policy, RULE_WRITE, real, true) &&
	       node_read(pair->own, name, &own) == 0 && !S_ISDIR(own.mode);
}

static int link_entries(const struct pair *pair,
			bool (*is_wanted)(const struct pair *pair, const char *name))
{
	AUTO_DIR DIR *folder = opendir(pair->real);
	int result = pair->own < 0 ? pair->own : 0;

	for (const struct dirent *entry; result == 0 && folder && (entry = tree_next(folder));)
		if (is_wanted(pair, entry->d_name))
			result = make_link(pair, entry->d_name);
	return result;
}

static struct pair pair_beneath(const struct pair *parent, const char *name)
{
	return (struct pair){ parent->policy, path_join(parent->real, name),
			      make_folder(parent->own, name) };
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

static int make_links(const struct policy *policy, const char *real)
{
	AUTO_CLOSE int state = tree_open_root(policy->state);
	AUTO_CLOSE int agents = make_folder(state, "agents");
	AUTO(pair_done) struct pair top = { policy, xstrdup(real), make_folder(agents, "claude") };
	AUTO(pair_done) struct pair plugins = pair_beneath(&top, "plugins");
	AUTO(pair_done) struct pair projects = pair_beneath(&top, "projects");

	if (text_equal(policy->agent, "claude"))
		make_projects(policy);
	return link_entries(&top, is_setting)
		       ?: make_link(&top, "history.jsonl")
		       ?: link_entries(&plugins, is_part_of_plugins)
				  ?: link_entries(&projects, is_open_project);
}

static char *find_state_file(const struct policy *policy, const char *moved, const char *real)
{
	AUTO_FREE char *old = path_join(real, OLD_STATE_FILE);

	return access(old, F_OK) == 0 ? TAKE(old) : path_join(moved ?: policy->home, STATE_FILE);
}

static void plan_copies(const char *real, const char *own, char *state_file,
			struct agent_copies *copies)
{
	static const char *const of_plugins[] = { "plugins/data", "plugins/store" };

	ARRAY_PUSH(copies, (struct agent_copy){ COPY_JSON, state_file, path_join(own, STATE_FILE),
						keys_that_run });
	for (size_t i = 0; i < COUNT_OF(of_plugins); i++)
		ARRAY_PUSH(copies,
			   (struct agent_copy){ COPY_NEW_ENTRIES, path_join(real, of_plugins[i]),
						path_join(own, of_plugins[i]), NULL });
}

void claude_folder_prepare(const struct policy *policy, struct strlist *environment,
			   struct agent_copies *copies, struct strlist *notes)
{
	AUTO_FREE char *own = policy->state ? xasprintf("%s" IN_STATE, policy->state) : NULL;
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
	const int result = *real == '/' ? make_links(policy, real) : -EINVAL;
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
	environment_set(environment, OUTER_VARIABLE, moved ?: "");
	plan_copies(real, own, find_state_file(policy, moved, real), copies);
}
