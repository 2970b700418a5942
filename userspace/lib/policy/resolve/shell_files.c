/* ${shell_files}: what the user's start-up files have a shell read, short of their secrets. */
#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/credentials.h"
#include "policy/resolve/tool_finder.h"
#include "policy/survey/paths.h"
#include "policy/survey/shell_syntax.h"
#include "rules/pattern.h"

#define MOST_SCRIPT_BYTES (256 << 10)
#define MOST_SCRIPTS 200
#define MOST_DEPTH 4

struct start_up {
	struct tool_finder *finder;
	struct strmap variables;
	struct strlist values;
	struct strlist *sourced; /* by the script being read */
	const char *script;
	size_t scripts_read;
	bool sets_a_secret;
};

static void assign(struct start_up *self, const char *name, const char *value)
{
	strlist_add(&self->values, value);
	*strmap_slot(&self->variables, name) = self->values.items[self->values.count - 1];
}

/* What is taken from the environment goes into the sandbox's record, so only folders are. */
static char *on_variable(void *context, const char *name)
{
	struct start_up *self = context;
	const char *assigned = strmap_get(&self->variables, name);

	if (text_equal(name, "~") || text_equal(name, "HOME"))
		return xstrdup(self->finder->resolver->policy.home);
	if (text_equal(name, "0") || text_equal(name, "BASH_SOURCE"))
		return xstrdup(self->script);
	if (assigned)
		return xstrdup(assigned);
	AUTO_FREE char *start = xasprintf("%s=/", name);
	FOR_EACH(entry, self->finder->resolver->variables.environment)
		if (text_after(*entry, start))
			return finder_variable(self->finder, name);
	return NULL;
}

static bool is_dropped_by_name(const struct start_up *self, const char *name)
{
	FOR_EACH_FILE(file, &self->finder->resolver->set)
		FOR_EACH(entry, &file->content.lists[LIST_ENV_DROP])
			if (pattern_name_matches(entry->source.text, name))
				return true;
	return false;
}

static void take_assignment(struct start_up *self, const char *name, const char *value)
{
	if (strstr(value, SHELL_UNKNOWN))
		return;
	self->sets_a_secret |= *value && *value != '/' && is_dropped_by_name(self, name);
	assign(self, name, value);
}

static bool is_keyword(const char *word)
{
	static const char *const keywords[] = { "if",      "then",    "else",   "elif",  "do",
						"{",       "builtin", "export", "local", "readonly",
						"declare", "typeset", "and",    "or",    "-x",
						"-g",      "-gx" };

	return IS_AMONG(word, keywords);
}

static char *on_command(void *context, const struct strlist *list, UNUSED const char *input)
{
	struct start_up *self = context;
	char *const *word = list->items, *const *end = word + list->count;

	for (; word < end && (is_keyword(*word) || shell_is_assignment(*word)); word++) {
		AUTO_FREE char *name = xstrndup(*word, strcspn(*word, "="));

		if (shell_is_assignment(*word))
			take_assignment(self, name, *word + strlen(name) + 1);
	}
	if (end - word < 2)
		return NULL;
	if (text_equal(*word, "source") || text_equal(*word, "."))
		strlist_add(self->sourced, word[1]);
	else if (text_equal(*word, "for") && end - word > 3)
		assign(self, word[1], word[3]);
	else if (text_equal(*word, "set") && end - word > 2)
		take_assignment(self, end[-2], end[-1]);
	else if (text_equal(*word, "dirname"))
		return place_parent(end[-1]);
	return NULL;
}

static void on_nest(UNUSED void *context, UNUSED bool enters)
{
}

/* Returns whether it may hold a secret. */
static bool read_script(struct start_up *self, const char *path, struct strlist *ret_sourced)
{
	const struct shell_listener listener = { self, on_variable, on_command, on_nest };
	AUTO_BUFFER struct buffer text = { 0 };

	if (self->scripts_read++ >= MOST_SCRIPTS ||
	    file_read(AT_FDCWD, path, MOST_SCRIPT_BYTES, &text) < 0)
		return true;
	self->sourced = ret_sourced;
	self->script = path;
	self->sets_a_secret = false;
	shell_split(buffer_text(&text), &listener);
	return self->sets_a_secret || credentials_in(buffer_text(&text));
}

/* A framework or a plugin starts from a script that is named after its folder, as nvm's does. */
static char *framework_of(const char *script)
{
	AUTO_FREE char *folder = place_parent(script);

	if (text_equal(basename(folder), "bin"))
		*strrchr(folder, '/') = '\0';
	const char *name = basename(folder) + (*basename(folder) == '.');
	const size_t length = strcspn(name, ".");

	return length && strncmp(basename(script), name, length) == 0 &&
			       !isalnum((unsigned char)basename(script)[length])
		       ? TAKE(folder)
		       : NULL;
}

/* Oh My Zsh and Bash-it have users keep their own settings there. */
static void judge_custom_scripts(struct start_up *self, const char *framework)
{
	AUTO_FREE char *folder = place_join(framework, "custom");
	AUTO_STRLIST struct strlist names = { 0 };

	finder_list(self->finder, folder, &names, NULL);
	FOR_EACH(name, &names) {
		AUTO_FREE char *path = place_join(folder, *name);
		AUTO_STRLIST struct strlist unused = { 0 };

		if (place_has(folder, *name, S_IFREG) && read_script(self, path, &unused))
			finder_add_secret(self->finder, path);
	}
}

static void follow_script(struct start_up *self, const char *named, int depth);

static void follow_pattern(struct start_up *self, const char *pattern, int depth)
{
	AUTO_FREE char *folder = place_parent(pattern);
	glob_t matches = { 0 };
	struct stat status;

	if (pattern[0] != '/' || strstr(pattern, SHELL_UNKNOWN) ||
	    glob(pattern, GLOB_BRACE, NULL, &matches) != 0)
		return;
	AUTO_FREE char *listed =
		strpbrk(pattern, "*?") ? finder_follow(self->finder, folder, &status) : NULL;
	if (listed && !finder_is_too_wide(self->finder, listed))
		strlist_add(&self->finder->resolver->sets[SET_SHELL_FOLDERS], listed);
	for (size_t i = 0; i < matches.gl_pathc; i++)
		follow_script(self, matches.gl_pathv[i], depth);
	globfree(&matches);
}

static void follow_script(struct start_up *self, const char *named, int depth)
{
	struct tool_finder *finder = self->finder;
	AUTO_STRLIST struct strlist sourced = { 0 };
	struct stat status;
	AUTO_FREE char *script = finder_follow(finder, named, &status);

	if (!script || !S_ISREG(status.st_mode) || depth > MOST_DEPTH ||
	    !finder_is_new(finder, "script", script) ||
	    (!path_beneath(script, finder->resolver->policy.home) &&
	     coverage_has(&finder->granted, script)))
		return;
	AUTO_FREE char *framework = depth ? framework_of(script) : NULL;
	if (framework && !finder_is_too_wide(finder, framework) &&
	    !finder_distrusts(finder, framework)) {
		finder_add(finder, framework, true);
		judge_custom_scripts(self, framework);
		return;
	}
	if (read_script(self, script, &sourced) && depth) {
		finder_add_secret(finder, script);
		return;
	}
	finder_add(finder, script, false);
	/* The start-up files themselves are protected, wherever they lie. */
	if (depth && finder_distrusts(finder, script))
		return;
	FOR_EACH(pattern, &sourced)
		follow_pattern(self, *pattern, depth + 1);
}

void shell_files_find(struct tool_finder *finder)
{
	/* In this order, since ~/.zshenv may set ZDOTDIR. */
	static const char *const files[][2] = {
		{ "HOME", ".profile" },
		{ "HOME", ".bash_profile" },
		{ "HOME", ".bash_login" },
		{ "HOME", ".bashrc" },
		{ "HOME", ".zshenv" },
		{ "ZDOTDIR", ".zshenv" },
		{ "ZDOTDIR", ".zprofile" },
		{ "ZDOTDIR", ".zshrc" },
		{ "ZDOTDIR", ".zlogin" },
		{ "ZDOTDIR", ".zlogout" },
		{ "HOME", ".config/fish/config.fish" },
	};
	struct start_up self = { finder, .script = "" };

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_FREE char *folder = on_variable(&self, files[i][0]);
		AUTO_FREE char *path =
			place_join(folder ?: finder->resolver->policy.home, files[i][1]);

		follow_script(&self, path, 0);
	}
	strmap_done(&self.variables);
	strlist_done(&self.values);
}
