/* Follows variables and the current folder far enough to know which file a word names. */
#include "policy/survey/shell.h"

#include <string.h>

#include "base/text.h"
#include "policy/parse/expand.h"
#include "policy/survey/paths.h"

#define MOST_DEPTH 6
#define MOST_VARIABLES 256
#define MOST_ARGUMENTS 10

static const char *const keywords[] = { "if",      "then",    "else",   "elif",  "do",
					"while",   "until",   "!",      "{",     "}",
					"time",    "builtin", "export", "local", "readonly",
					"declare", "typeset" };

/* What agents, editors and git call the project's folder. */
static const char *const top_names[] = { "workspaceFolder", "workspaceRoot", "GIT_WORK_TREE",
					 "config_root", "MISE_PROJECT_ROOT" };

static char **find_variable(const struct shell *shell, const char *name, size_t length)
{
	FOR_EACH(entry, &shell->variables)
		if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
			return entry;
	return NULL;
}

static void assign(struct shell *shell, const char *assignment)
{
	const size_t length = strcspn(assignment, "=");
	char **entry = find_variable(shell, assignment, length);

	/* Every branch is taken, and one that tells nothing must not undo one that does. */
	if (entry && text_equal(assignment + length, "=" SHELL_UNKNOWN))
		return;
	if (entry) {
		free(*entry);
		*entry = xstrdup(assignment);
	} else if (shell->variables.count < MOST_VARIABLES) {
		strlist_add(&shell->variables, assignment);
	}
}

static void set_variable(struct shell *shell, const char *name, const char *value)
{
	AUTO_FREE char *assignment = xasprintf("%s=%s", name, value);

	assign(shell, assignment);
}

static char *copy_of(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static char *value_of(const struct shell *shell, const char *name)
{
	const struct command_setting *setting = shell->setting;
	char **entry = find_variable(shell, name, strlen(name));
	const char *ending = strstr(name, "_PROJECT_DIR");

	if (entry)
		return xstrdup(*entry + strlen(name) + 1);
	if (*name == '~')
		return setting->home(setting->context, name);
	if (text_equal(name, "HOME") || text_equal(name, "userHome"))
		return setting->home(setting->context, "~");
	if (text_equal(name, "PWD"))
		return xstrdup(shell->folder);
	if (text_equal(name, "PATH"))
		return copy_of(setting->search_path);
	if (text_equal(name, "0") || text_equal(name, "BASH_SOURCE"))
		return copy_of(setting->script);
	if (text_equal(name, "GIT_PREFIX"))
		return xstrdup("");
	if (text_equal(name, "GIT_DIR"))
		return place_join(setting->top, ".git");
	if (IS_AMONG(name, top_names) || text_equal(ending, "_PROJECT_DIR"))
		return xstrdup(setting->top);
	return NULL;
}

static bool may_spend(const struct shell *shell, size_t bytes)
{
	return shell->setting->may_spend(shell->setting->context, bytes);
}

static char *on_variable(void *context, const char *name)
{
	AUTO_FREE char *value = may_spend(context, 1) ? value_of(context, name) : NULL;

	return value && may_spend(context, strlen(value)) ? TAKE(value) : NULL;
}

static char *absolute(const struct shell *shell, const char *path)
{
	if (strstr(path, SHELL_UNKNOWN))
		return NULL;
	AUTO_FREE char *joined = place_join(shell->folder, path);
	return strlen(joined) < SHELL_WORD_BYTES ? TAKE(joined) : NULL;
}

/* A folder that is not known is most often the project's, which is where the text starts. */
void shell_change_folder(struct shell *shell, const char *path)
{
	AUTO_FREE char *joined = text_equal(path, "-") ? NULL : absolute(shell, path);

	free(shell->folder);
	shell->folder = joined ? path_tidy(joined) : xstrdup(shell->setting->folder);
}

void shell_report(struct shell *shell, const char *path, enum use use, enum certainty certainty)
{
	if (!*path || strpbrk(path, SHELL_UNKNOWN "\n") || !may_spend(shell, strlen(path)))
		return;
	AUTO_FREE char *search_path = use == USE_PROGRAM ? value_of(shell, "PATH") : NULL;
	const struct named_file file = {
		.path = path,
		.folder = shell->folder,
		.search_path = search_path,
		.use = use,
		.certainty = certainty < shell->certainty ? certainty : shell->certainty,
	};
	shell->setting->found(shell->setting->context, &file);
}

static char *output_of_git(const struct shell *shell, struct u32_array words)
{
	for (size_t i = 1; i < words.count; i++) {
		const char *word = words.items[i];

		if (text_equal(word, "--show-toplevel"))
			return xstrdup(shell->setting->top);
		if (text_equal(word, "--show-cdup"))
			return xasprintf("%s/", shell->setting->top);
		if (text_equal(word, "--git-dir") || text_equal(word, "--git-common-dir") ||
		    text_equal(word, "--absolute-git-dir"))
			return place_join(shell->setting->top, ".git");
	}
	return NULL;
}

/* What the commands print that scripts use to find each other. */
static char *output_of(const struct shell *shell, struct u32_array words)
{
	const char *program = basename(words.items[0]);
	const char *last = words.items[words.count - 1];

	if (text_equal(program, "pwd"))
		return xstrdup(shell->folder);
	if (text_equal(program, "git"))
		return output_of_git(shell, words);
	if (words.count < 2)
		return NULL;
	if (text_equal(program, "echo"))
		return xstrdup(last);
	if (text_equal(program, "basename"))
		return xstrdup(basename(last));
	if (text_equal(program, "dirname") && !strstr(last, SHELL_UNKNOWN))
		return strchr(last, '/') ? place_parent(last) : xstrdup(".");
	if (text_equal(program, "expand_path"))
		return absolute(shell, last);
	if (!text_equal(program, "realpath") && !text_equal(program, "readlink"))
		return NULL;
	AUTO_FREE char *path = absolute(shell, last);
	return path ? shell->setting->follow(shell->setting->context, path) : NULL;
}

static struct u32_array take_prefixes(struct shell *shell, struct u32_array words)
{
	for (; words.count; words = words_after(words, 1)) {
		if (shell_is_assignment(words.items[0]))
			assign(shell, words.items[0]);
		else if (text_equal(words.items[0], "function"))
			words = words_after(words, 1);
		else if (!IS_AMONG(words.items[0], keywords))
			break;
	}
	return words;
}

/* Returns whether the command only changes the shell's state. */
static bool change_state(struct shell *shell, struct u32_array words)
{
	const char *program = words.items[0];
	const char *last = words.items[words.count - 1];

	if (text_equal(program, "cd") || text_equal(program, "pushd")) {
		shell_change_folder(shell, words.count > 1 ? last : "-");
	} else if (text_equal(program, "popd")) {
		shell_change_folder(shell, "-");
	} else if (text_equal(program, "for")) {
		if (words.count > 3 && !strchr(words.items[1], '='))
			set_variable(shell, words.items[1], words.items[3]);
	} else {
		return false;
	}
	return true;
}

static char *on_command(void *context, const struct strlist *list, const char *input)
{
	struct shell *shell = context;
	AUTO_FREE char *shown = TAKE(shell->shown);

	if (!may_spend(shell, list->count))
		return NULL;
	const struct u32_array words =
		take_prefixes(shell, (struct u32_array){ list->items, list->count });
	if (!words.count || change_state(shell, words))
		return NULL;
	programs_judge(shell, words, input ?: shown);
	if (text_equal(words.items[0], "cat") && words.count == 2) {
		free(shell->shown);
		shell->shown = xstrdup(words.items[1]);
	}
	return output_of(shell, words);
}

static void on_nest(void *context, bool enters)
{
	struct shell *shell = context;
	struct strlist *outer = &shell->outer_folders;

	if (enters) {
		strlist_add(outer, shell->folder);
		return;
	}
	free(shell->folder);
	shell->folder = outer->items[--outer->count];
}

void shell_run(struct shell *shell, const char *text, enum certainty certainty,
	       struct u32_array arguments)
{
	const struct shell_listener listener = { shell, on_variable, on_command, on_nest };
	const enum certainty outer = shell->certainty;

	if (shell->depth == MOST_DEPTH || !may_spend(shell, strlen(text)))
		return;
	for (size_t i = 0; i < arguments.count && i < MOST_ARGUMENTS; i++)
		set_variable(shell, (char[]){ (char)('0' + i), '\0' }, arguments.items[i]);
	if (arguments.count > 1)
		set_variable(shell, "@", arguments.items[1]);
	shell->depth++;
	shell->certainty = certainty < outer ? certainty : outer;
	on_nest(shell, true);
	shell_split(text, &listener);
	on_nest(shell, false);
	shell->certainty = outer;
	shell->depth--;
}

void command_find_files(const char *text, enum certainty certainty,
			const struct command_setting *setting)
{
	struct shell shell = { .setting = setting,
			       .certainty = certainty,
			       .folder = xstrdup(setting->folder) };

	shell_run(&shell, text, certainty, (struct u32_array){ (char *[]){ NULL }, 0 });
	free(shell.folder);
	free(shell.shown);
	strlist_done(&shell.outer_folders);
	strlist_done(&shell.variables);
}
