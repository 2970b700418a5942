/* The commands that shells, agents, editors and hook runners start in a folder unasked. */
#include <dirent.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "policy/survey/parts.h"
#include "policy/survey/settings.h"

#define MOST_SETTINGS_BYTES (2 << 20)
#define MOST_TASK_DEPTH 4
#define MOST_EXTENDS_DEPTH 4

enum layout {
	SCRIPT,       /* shell text */
	COMMAND_KEYS, /* commands lie under keys that say so */
	ALL_VALUES,   /* any value may be a command */
	TASKS,        /* only those that run when the folder is opened */
	MISE,
	RUNNER,       /* as COMMAND_KEYS, and it may extend other files */
	CLAUDE_STATE, /* servers of the user's, and of each project */
	LINES,        /* NAME = COMMAND */
};

struct settings_file {
	const char *name;
	enum layout layout;
};

/* Each of these is protected by a rule of base, or it would let a sandbox choose what is. */
static const struct settings_file project_files[] = {
	{ ".envrc", SCRIPT },
	{ ".claude/settings.json", COMMAND_KEYS },
	{ ".claude/settings.local.json", COMMAND_KEYS },
	{ ".mcp.json", COMMAND_KEYS },
	{ ".codex/config.toml", COMMAND_KEYS },
	{ ".codex/hooks.json", COMMAND_KEYS },
	{ ".gemini/settings.json", COMMAND_KEYS },
	{ ".cursor/hooks.json", COMMAND_KEYS },
	{ ".cursor/mcp.json", COMMAND_KEYS },
	{ ".windsurf/hooks.json", COMMAND_KEYS },
	{ ".kiro/settings/mcp.json", COMMAND_KEYS },
	{ ".roo/mcp.json", COMMAND_KEYS },
	{ "opencode.json", COMMAND_KEYS },
	{ "opencode.jsonc", COMMAND_KEYS },
	{ ".aider.conf.yml", COMMAND_KEYS },
	{ ".vscode/mcp.json", COMMAND_KEYS },
	{ ".vscode/tasks.json", TASKS },
	{ ".zed/settings.json", COMMAND_KEYS },
	{ ".hg/hgrc", LINES },
	{ ".sl/config", LINES },
};

/* Their commands run in whichever project the agent is started. */
static const struct settings_file home_files[] = {
	{ ".claude/settings.json", COMMAND_KEYS }, { ".codex/config.toml", COMMAND_KEYS },
	{ ".codex/hooks.json", COMMAND_KEYS },     { ".gemini/settings.json", COMMAND_KEYS },
	{ ".claude.json", CLAUDE_STATE },
};

static const struct settings_file mise_files[] = {
	{ "mise.toml", MISE },        { ".mise.toml", MISE },        { "mise.local.toml", MISE },
	{ ".mise.local.toml", MISE }, { ".config/mise.toml", MISE },
};

static const struct settings_file runner_files[] = {
	{ ".pre-commit-config.yaml", COMMAND_KEYS },
	{ ".pre-commit-config.yml", COMMAND_KEYS },
	{ "prek.toml", COMMAND_KEYS },
	{ ".overcommit.yml", COMMAND_KEYS },
	{ ".local-overcommit.yml", COMMAND_KEYS },
	{ ".lintstagedrc", ALL_VALUES },
	{ ".lintstagedrc.json", ALL_VALUES },
	{ ".lintstagedrc.yaml", ALL_VALUES },
	{ ".lintstagedrc.yml", ALL_VALUES },
	{ ".lintstagedrc.js", ALL_VALUES },
	{ ".lintstagedrc.mjs", ALL_VALUES },
	{ ".lintstagedrc.cjs", ALL_VALUES },
	{ "lint-staged.config.js", ALL_VALUES },
	{ "lint-staged.config.mjs", ALL_VALUES },
	{ "lint-staged.config.cjs", ALL_VALUES },
	{ ".huskyrc", ALL_VALUES },
	{ ".huskyrc.json", ALL_VALUES },
};

struct reading {
	struct survey *survey;
	const char *top;
	enum layout layout;
};

static bool is_command_key(const char *key, enum layout layout)
{
	static const char *const keys[] = { "entry",
					    "run",
					    "bash",
					    "notify",
					    "rc",
					    "awsAuthRefresh",
					    "awsCredentialExport",
					    "required_executable" };
	static const char *const mise_keys[] = { "enter",  "leave",  "cd",
						 "script", "source", "_.source" };
	static const char *const endings[] = { "command", "cmd", "helper" };

	if (layout == MISE)
		return IS_AMONG(key, mise_keys);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (strlen(key) >= strlen(endings[i]) &&
		    strcasecmp(key + strlen(key) - strlen(endings[i]), endings[i]) == 0)
			return true;
	return IS_AMONG(key, keys);
}

/* In double quotes, so that the variables which these programs replace are replaced here too. */
static void add_quoted(struct buffer *line, const json_t *value)
{
	size_t index;
	const json_t *item;

	json_array_foreach(value, index, item)
		add_quoted(line, item);
	if (!json_is_string(value))
		return;
	const char *text = json_string_value(value);
	buffer_add_text(line, text_after(text, "~/") ? " ~/\"" : " \"");
	for (const char *at = text_after(text, "~/") ?: text; *at; at++) {
		if (strchr("\"\\`", *at))
			buffer_add_byte(line, '\\');
		buffer_add_byte(line, *at);
	}
	buffer_add_byte(line, '"');
}

static void take_command(const struct reading *reading, const json_t *object, const char *key)
{
	const json_t *command = json_object_get(object, key);
	const json_t *folder = json_object_get(object, "cwd") ?: json_object_get(object, "root")
				       ?: json_object_get(json_object_get(object, "options"), "cwd");
	const bool is_sourced = text_equal(key, "rc") || strstr(key, "source");
	AUTO_BUFFER struct buffer line = { 0 };

	if (json_is_string(folder)) {
		buffer_add_text(&line, "cd");
		add_quoted(&line, folder);
		buffer_add_byte(&line, '\n');
	}
	/* pre-commit takes the entry of these for a pattern or a message. */
	const char *language = json_string_value(json_object_get(object, "language"));
	if (text_equal(language, "pygrep") || text_equal(language, "fail"))
		return;
	if (text_equal(language, "script"))
		buffer_add_text(&line, "./");
	if (is_sourced)
		buffer_add_text(&line, ". ");
	if (json_is_string(command))
		buffer_add_text(&line, json_string_value(command));
	else
		add_quoted(&line, command);
	add_quoted(&line, json_object_get(object, "args"));
	scripts_of_line(reading->survey, buffer_text(&line), reading->top, reading->top, CERTAIN);
	/* A program that is started without a shell may have spaces in its path. */
	AUTO_BUFFER struct buffer whole = { 0 };
	if (json_is_string(command) && strchr(json_string_value(command), ' ')) {
		add_quoted(&whole, command);
		scripts_of_line(reading->survey, whole.data, reading->top, reading->top, MENTIONED);
	}
}

static void take_extended(const struct reading *reading, const json_t *names)
{
	size_t index;
	const json_t *name;

	json_array_foreach(names, index, name)
		if (json_is_string(name))
			unasked_read_named(reading->survey, json_string_value(name), reading->top);
}

static void walk(const struct reading *reading, json_t *node)
{
	size_t index;
	const char *key;
	json_t *value;

	if (json_is_string(node) && reading->layout == ALL_VALUES)
		scripts_of_line(reading->survey, json_string_value(node), reading->top,
				reading->top, LIKELY);
	json_array_foreach(node, index, value)
		walk(reading, value);
	json_object_foreach(node, key, value) {
		if (reading->layout != ALL_VALUES && !json_is_object(value) &&
		    is_command_key(key, reading->layout))
			take_command(reading, node, key);
		if (reading->layout == RUNNER && text_equal(key, "extends"))
			take_extended(reading, value);
		walk(reading, value);
	}
}

static void take_task(const struct reading *reading, const json_t *tasks, json_t *task, int depth);

static void take_labelled(const struct reading *reading, const json_t *tasks, const json_t *labels,
			  int depth)
{
	struct survey *survey = reading->survey;
	size_t index;
	json_t *item;

	json_array_foreach(labels, index, item)
		take_labelled(reading, tasks, item, depth);
	if (!json_is_string(labels))
		return;
	json_array_foreach(tasks, index, item) {
		if (!survey_spend(survey, &survey->budget.looks, 1))
			return;
		if (json_equal(json_object_get(item, "label"), labels))
			take_task(reading, tasks, item, depth);
	}
}

static void take_task(const struct reading *reading, const json_t *tasks, json_t *task, int depth)
{
	walk(reading, task);
	if (text_equal(json_string_value(json_object_get(task, "type")), "npm"))
		scripts_of_line(reading->survey, "npm", reading->top, reading->top, CERTAIN);
	if (depth < MOST_TASK_DEPTH)
		take_labelled(reading, tasks, json_object_get(task, "dependsOn"), depth + 1);
}

static void take_opening_tasks(const struct reading *reading, const json_t *root)
{
	const json_t *tasks = json_object_get(root, "tasks");
	size_t index;
	json_t *task;

	json_array_foreach(tasks, index, task) {
		const json_t *when = json_object_get(json_object_get(task, "runOptions"), "runOn");

		if (when && !text_equal(json_string_value(when), "default"))
			take_task(reading, tasks, task, 0);
	}
}

/* Mercurial's aliases start with !, and its hooks may be python:FILE:FUNCTION. */
static void take_lines(const struct reading *reading, char *text)
{
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *included = text_after(line, "%include ");
		char *value = strchr(line, '=');

		if (included) {
			AUTO_FREE char *command = xasprintf("cd .hg; . %s", included);

			scripts_of_line(reading->survey, command, reading->top, reading->top,
					CERTAIN);
		}
		if (!value || strchr("#;", *line))
			continue;
		value += 1 + strspn(value + 1, " \t!");
		if (text_after(value, "python:")) {
			value += strlen("python:");
			*strchrnul(value, ':') = '\0';
		}
		scripts_of_line(reading->survey, value, reading->top, reading->top, LIKELY);
	}
}

static void take_tree(const struct reading *reading, json_t *tree)
{
	const json_t *root = json_object_get(json_array_get(tree, 0), "");
	const json_t *project = json_object_get(json_object_get(root, "projects"), reading->top);

	if (reading->layout == TASKS) {
		take_opening_tasks(reading, root);
	} else if (reading->layout == CLAUDE_STATE) {
		walk(reading, json_object_get(root, "mcpServers"));
		walk(reading, json_object_get(project, "mcpServers"));
	} else {
		walk(reading, tree);
	}
}

static bool is_yaml(const char *name, const char *text)
{
	const char *ending = strrchr(name, '.');

	if (!ending || ending == name)
		return text[strspn(text, " \t\r\n")] != '{';
	return text_equal(ending, ".yaml") || text_equal(ending, ".yml");
}

static void read_settings(struct survey *survey, const char *folder,
			  const struct settings_file *file, const char *top)
{
	const struct reading reading = { survey, top, file->layout };
	AUTO_FREE char *path = place_join(folder, file->name);
	struct stat status;

	/* A rule with a wildcard does not follow it. */
	if (place_has("/", path, S_IFLNK) && !place_has("/", path, S_IFDIR) &&
	    survey_inside(survey, path))
		survey_protect(survey, SET_SCRIPTS, path);
	if (stat(path, &status) < 0)
		return;
	if (file->layout == SCRIPT) {
		scripts_queue(survey, &(struct script){ .path = path,
							.folder = (char *)top,
							.top = (char *)top,
							.is_shell = true });
		return;
	}
	/* It also holds the history of every project, and grows without bound. */
	if (file->layout == CLAUDE_STATE && status.st_size > MOST_SETTINGS_BYTES)
		return;
	AUTO_FREE char *text = survey_read(survey, path, MOST_SETTINGS_BYTES);
	if (!text)
		return;
	if (file->layout == LINES) {
		take_lines(&reading, text);
		return;
	}
	json_auto_t *tree =
		is_yaml(file->name, text) ? settings_from_yaml(text) : settings_from_braces(text);
	take_tree(&reading, tree);
}

void unasked_read_named(struct survey *survey, const char *name, const char *top)
{
	AUTO_FREE char *path = survey_follow(survey, top, name);
	AUTO_FREE char *written = place_join(top, name);

	if (!strchr(name, '.') || place_has("/", path, S_IFDIR) ||
	    scripts_is_packaged(survey, path) || survey->named_depth == MOST_EXTENDS_DEPTH ||
	    !survey_is_new(survey, "named", path))
		return;
	survey_protect(survey, SET_SCRIPTS, written);
	survey->named_depth++;
	read_settings(survey, top, &(struct settings_file){ name, RUNNER }, top);
	survey->named_depth--;
}

#define READ_ALL(survey, folder, files, top)                                                       \
	for (size_t i_ = 0; i_ < COUNT_OF(files); i_++)                                            \
	read_settings(survey, folder, &(files)[i_], top)

static void read_copilot_hooks(struct survey *survey, const char *top)
{
	AUTO_FREE char *folder = place_join(top, ".github/hooks");
	AUTO_STRLIST struct strlist files = { 0 };

	survey_list(survey, folder, DT_UNKNOWN, &files);
	FOR_EACH(file, &files)
		if (text_equal(strrchr(*file, '.'), ".json"))
			read_settings(survey, folder,
				      &(struct settings_file){ basename(*file), COMMAND_KEYS },
				      top);
}

void unasked_read_settings(struct survey *survey)
{
	const char *home = survey->variables->home;
	const bool has_mise = place_has(home, ".local/share/mise", S_IFDIR) ||
			      place_has(home, ".config/mise", S_IFDIR);
	/* A sandbox around this one has protected the same, and may deny these files. */
	AUTO_FREE char *outer_sandbox = survey_variable(survey, "CGFENCE_WORLD");

	FOR_EACH(top, &survey->start_tops) {
		if (!survey_is_new(survey, "settings", *top))
			continue;
		READ_ALL(survey, *top, project_files, *top);
		read_copilot_hooks(survey, *top);
		if (has_mise)
			READ_ALL(survey, *top, mise_files, *top);
	}
	scripts_follow(survey);
	if (!outer_sandbox)
		READ_ALL(survey, home, home_files, survey->starts->items[0]);
}

static void read_lefthook(struct survey *survey, const char *top)
{
	static const char *const stems[] = { "lefthook",         ".lefthook",
					     ".config/lefthook", "lefthook-local",
					     ".lefthook-local",  ".config/lefthook-local" };
	static const char *const endings[] = { "yml", "yaml", "toml", "json", "jsonc" };

	for (size_t i = 0; i < COUNT_OF(stems); i++)
		for (size_t j = 0; j < COUNT_OF(endings); j++) {
			AUTO_FREE char *name = xasprintf("%s.%s", stems[i], endings[j]);

			read_settings(survey, top, &(struct settings_file){ name, RUNNER }, top);
		}
}

void unasked_read_hook_runners(struct survey *survey)
{
	FOR_EACH(top, &survey->sets[SET_GIT_HOOK_TOPS]) {
		if (!survey_is_new(survey, "runners", *top))
			continue;
		/* An inner checkout may be a sandbox's, and so may the settings in it. */
		scripts_follow(survey);
		survey->within = strlist_has(&survey->start_tops, *top) ? NULL : *top;
		READ_ALL(survey, *top, runner_files, *top);
		read_lefthook(survey, *top);
		scripts_follow(survey);
		survey->within = NULL;
	}
}

/* A relative entry is taken from the workspace, where the user is most likely to be. */
void unasked_find_path_folders(struct survey *survey)
{
	AUTO_FREE char *entries = survey->search_path ? xstrdup(survey->search_path) : NULL;

	for (char *rest = entries, *entry; (entry = strsep(&rest, ":"));) {
		AUTO_FREE char *expanded = survey_expand_home(survey, entry);
		AUTO_FREE char *joined = place_join(survey->starts->items[0], expanded);
		AUTO_FREE char *folder = path_tidy(joined);
		AUTO_FREE char *target = survey_follow(survey, "/", joined);

		if (!survey_inside(survey, target) && !survey_inside(survey, folder))
			continue;
		if (survey_is_too_wide(survey, target))
			continue;
		if (scripts_is_packaged(survey, target))
			survey_add(survey, SET_PATH_PACKAGES, target);
		else
			survey_protect(survey, SET_PATH_FOLDERS, joined);
	}
}
