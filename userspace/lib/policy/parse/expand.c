#include "policy/parse/expand.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "rules/pattern.h"

/* The most that one value may come to: the kernel's limit on one entry of an environment. */
#define MOST_EXPANDED_BYTES (128 << 10)
#define MOST_NESTED 3

static const char *const set_names[SET_COUNT] = {
	[SET_CGFENCE_FILES] = "${cgfence_files}",
	[SET_AGENT_FILES] = AGENT_FILES,
	[SET_AGENT_LINKS] = "${agent_links}",
	[SET_WORKSPACE_PARENTS] = "${workspace_parents}",
	[SET_PATH_TOOLS] = "${path_tools}",
	[SET_SHELL_FILES] = "${shell_files}",
	[SET_SHELL_FOLDERS] = "${shell_folders}",
	[SET_TOOL_SECRETS] = TOOL_SECRETS,
	[SET_GIT_STORE] = "${git_store}",
	[SET_GIT_PARENTS] = "${git_parents}",
	[SET_GIT_COMMON] = "${git_common}",
	[SET_GIT_DIRS] = "${git_dirs}",
	[SET_GIT_TOPS] = "${git_tops}",
	[SET_GIT_POINTERS] = "${git_pointers}",
	[SET_GIT_OVERFLOW] = "${git_overflow}",
	[SET_GIT_HOOKED] = "${git_hooked}",
	[SET_GIT_USER_FILES] = "${git_user_files}",
	[SET_GIT_HOOK_TOPS] = "${git_hook_tops}",
	[SET_SCRIPTS] = "${scripts}",
	[SET_SCRIPT_INPUTS] = "${script_inputs}",
	[SET_PATH_FOLDERS] = "${path_folders}",
	[SET_PATH_PACKAGES] = "${path_packages}",
	[SET_CLAUDE_PROJECTS] = "${claude_projects}",
};

enum path_set text_path_set(const char *text)
{
	enum path_set set = 0;

	while (set < SET_COUNT && !text_after(text, set_names[set]))
		set++;
	return set;
}

struct variables variables_for_checking(const char *rule_text)
{
	return (struct variables){
		.workspace = "/w",
		.home = "/h",
		.tmp = "/t",
		.state = "/p",
		.start = "/w",
		.set = text_path_set(rule_text),
		.set_value = "/s",
	};
}

/* The brace that closes the ${ at `start`, or NULL. */
static const char *closing_brace(const char *start)
{
	int depth = 0;

	for (const char *at = start; *at && depth <= MOST_NESTED; at++) {
		depth += at[0] == '$' && at[1] == '{';
		if (*at == '}' && --depth == 0)
			return at;
	}
	return NULL;
}

/* `wanted` is NAME or NAME:-DEFAULT. In a path, an empty default would name the root. */
static int look_up_environment(const struct variables *variables, const char *wanted, bool in_path,
			       char **ret, struct error *error)
{
	const char *fallback = strstr(wanted, ":-");
	AUTO_FREE char *name =
		fallback ? xstrndup(wanted, (size_t)(fallback - wanted)) : xstrdup(wanted);
	AUTO_FREE char *prefix = xasprintf("%s=", name);

	if (!*name || strpbrk(name, "=:${ ") || (fallback && !fallback[2] && in_path))
		return fail(error, -EINVAL,
			    "${env:%.200s} names no variable; write ${env:NAME} or "
			    "${env:NAME:-DEFAULT}",
			    wanted);
	if (!variables->environment) {
		AUTO_FREE char *unused = NULL;
		const int result =
			fallback ? expand_value(variables, fallback + 2, &unused, error) : 0;

		*ret = result == 0 ? xstrdup("e") : NULL;
		return result;
	}
	FOR_EACH(entry, variables->environment) {
		const char *value = text_after(*entry, prefix);

		/* An empty value would turn ${env:NAME}/ into the root. */
		if (!value || !*value)
			continue;
		if (!strlist_has(variables->used, *entry))
			strlist_add(variables->used, *entry);
		*ret = xstrdup(value);
		return 0;
	}
	if (!fallback)
		return fail(error, -ENOKEY, "the variable %.200s is not set", name);
	AUTO_FREE char *value = NULL;
	const int result = expand_value(variables, fallback + 2, &value, error);
	if (result == 0 && in_path && !*value)
		return fail(error, -ENOKEY, "the variable %.200s is not set", name);
	*ret = TAKE(value);
	return result;
}

/* `reference` is "${...}". */
static int look_up(const struct variables *variables, const char *reference, bool leads,
		   bool in_path, char **ret, struct error *error)
{
	const enum path_set set = text_path_set(reference);
	AUTO_FREE char *name = xstrndup(reference + 2, strlen(reference) - 3);

	if (text_after(name, "env:"))
		return look_up_environment(variables, name + 4, in_path, ret, error);
	if ((text_equal(name, "tmp") && !variables->tmp) ||
	    (text_equal(name, "state") && !variables->state))
		return fail(error, -ENODATA, "there is no %s", reference);
	if (set != SET_NONE && (!leads || set != variables->set))
		return fail(error, -EINVAL,
			    "%s stands for several paths; use it only at the start of a rule's "
			    "path, and of that rule's `except`",
			    reference);
	if (set != SET_NONE)
		*ret = xstrdup(variables->set_value);
	else if (text_equal(name, "workspace"))
		*ret = xstrdup(variables->workspace);
	else if (text_equal(name, "tmp"))
		*ret = xstrdup(variables->tmp);
	else if (text_equal(name, "state"))
		*ret = xstrdup(variables->state);
	else if (text_equal(name, "uid"))
		*ret = xasprintf("%u", variables->uid);
	else
		return fail(error, -EINVAL,
			    "unknown variable %.200s; write ~, ${workspace}, ${tmp}, ${state}, "
			    "${uid} or "
			    "${env:%.200s}",
			    reference, name);
	return 0;
}

static int substitute(const struct variables *variables, const char *text, bool as_pattern,
		      struct buffer *out, struct error *error)
{
	void (*const add_literal)(struct buffer *, const char *) =
		as_pattern ? pattern_add_literal : buffer_add_text;
	const char *at = text;

	if (text_starts_at_home(at)) {
		add_literal(out, variables->home);
		at++;
	}
	for (; *at; at++) {
		if (at[0] != '$' || at[1] != '{') {
			if (as_pattern && *at == '\\')
				buffer_add_byte(out, '\\');
			buffer_add_byte(out, *at);
			continue;
		}
		const char *end = closing_brace(at);
		if (!end)
			return fail(error, -EINVAL, "\"%.200s\" has a ${ that is not closed; add }",
				    text);
		AUTO_FREE char *reference = xstrndup(at, (size_t)(end - at) + 1);
		AUTO_FREE char *value = NULL;
		const int result =
			look_up(variables, reference, at == text, as_pattern, &value, error);
		if (result < 0)
			return result;
		add_literal(out, value);
		if (out->length > MOST_EXPANDED_BYTES)
			return fail(error, -EINVAL, "\"%.200s\" expands past %d bytes; shorten it",
				    text, MOST_EXPANDED_BYTES);
		at = end;
	}
	return 0;
}

int expand_value(const struct variables *variables, const char *text, char **ret,
		 struct error *error)
{
	AUTO_BUFFER struct buffer value = { 0 };
	const int result = substitute(variables, text, false, &value, error);

	if (result == 0)
		*ret = buffer_take(&value);
	return result;
}

static void drop_last_name(struct buffer *path)
{
	while (path->length && path->data[--path->length] != '/')
		;
	buffer_add(path, "", 0);
}

static void add_name(struct buffer *path, const char *name)
{
	if (text_equal(name, "..")) {
		drop_last_name(path);
	} else if (!text_equal(name, ".")) {
		buffer_add_byte(path, '/');
		buffer_add_text(path, name);
	}
}

char *path_tidy(const char *path)
{
	AUTO_FREE char *names = xstrdup(path);
	struct buffer tidy = { 0 };
	char *position;

	for (char *name = strtok_r(names, "/", &position); name;
	     name = strtok_r(NULL, "/", &position))
		add_name(&tidy, name);
	if (!tidy.length)
		buffer_add_byte(&tidy, '/');
	return buffer_take(&tidy);
}

static int check_name(const char *text, const char *name, bool after_wildcard, struct error *error)
{
	size_t bytes = 0;

	if (after_wildcard && text_equal(name, ".."))
		return fail(error, -EINVAL,
			    "in \"%.200s\" a .. follows a wildcard; write the path without it",
			    text);
	for (const char *at = name; *at && !text_equal(name, "**"); at += *at == '\\' ? 2 : 1) {
		if (at[0] == '*' && at[1] == '*')
			return fail(error, -EINVAL,
				    "in \"%.200s\" ** is not a whole name; write * to stay within "
				    "one name, or **/ to span folders, as in \"**/*.pem\"",
				    text);
		bytes += *at != '*';
	}
	if (bytes > NAME_MAX)
		return fail(error, -EINVAL,
			    "\"%.200s\" has a name of more than %d bytes, which no file has; "
			    "shorten it",
			    text, NAME_MAX);
	return 0;
}

/* A final ** adds nothing, since a rule covers what is beneath it anyway. */
static int tidy_pattern(const char *text, char *names, struct buffer *out, struct error *error)
{
	bool wild = false, spanning = false;
	char *position;

	for (char *name = strtok_r(names, "/", &position); name;
	     name = strtok_r(NULL, "/", &position)) {
		const int result = check_name(text, name, wild, error);

		if (result < 0)
			return result;
		wild |= pattern_has_wildcard(name);
		if (text_equal(name, "**")) {
			spanning = true;
		} else if (!text_equal(name, ".")) {
			if (spanning)
				add_name(out, "**");
			spanning = false;
			add_name(out, name);
		}
	}
	if (!out->length)
		buffer_add_byte(out, '/');
	return 0;
}

/* Shell habits that would otherwise make a rule for a file that nobody has. */
static int check_start(const char *text, struct error *error)
{
	const char *name = text + 1;
	const int length = (int)strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");

	if (text[0] == '~' && (isalpha((unsigned char)*name) || *name == '.' || *name == '\\'))
		return fail(error, -EINVAL,
			    "only ~/ stands for a home; write that or the full path, or "
			    "\"./%.200s\" for a file of this name",
			    text);
	if (text[0] == '$' && length && (!name[length] || name[length] == '/'))
		return fail(error, -EINVAL,
			    "$%.*s is not replaced; write ${env:%.*s}, or \"./%.200s\" for a file "
			    "of this name",
			    length, name, length, name, text);
	return 0;
}

int expand_pattern(const struct variables *variables, const char *text, char **ret,
		   struct error *error)
{
	AUTO_BUFFER struct buffer expanded = { 0 };
	AUTO_BUFFER struct buffer absolute = { 0 };
	AUTO_BUFFER struct buffer pattern = { 0 };

	if (!*text)
		return fail(error, -EINVAL, "the path is empty; write . for the workspace");
	int result =
		check_start(text, error) ?: substitute(variables, text, true, &expanded, error);
	if (result < 0)
		return result;
	if (buffer_text(&expanded)[0] != '/')
		pattern_add_literal(&absolute, variables->start);
	buffer_add_byte(&absolute, '/');
	buffer_add_text(&absolute, buffer_text(&expanded));
	result = tidy_pattern(text, absolute.data, &pattern, error);
	if (result < 0)
		return result;
	if (!pattern_is_valid(pattern.data))
		return fail(error, -EINVAL,
			    "\"%.200s\" comes to more than %d bytes or %d names; shorten it", text,
			    LIMIT_PATH_BYTES - 1, LIMIT_PATH_DEPTH);
	*ret = buffer_take(&pattern);
	return 0;
}

int expand_socket(const struct variables *variables, const char *text, char **ret,
		  struct error *error)
{
	AUTO_FREE char *value = NULL;
	const int result = expand_value(variables, text, &value, error);

	if (result < 0)
		return result;
	if (value[0] != '@')
		return expand_pattern(variables, text, ret, error);
	if (!value[1] || strlen(value + 1) > ABSTRACT_NAME_BYTES || strpbrk(text, "*?"))
		return fail(error, -EINVAL,
			    "\"%.200s\" is no abstract socket; write @ and its exact name, of 1 to "
			    "%d bytes without wildcards",
			    text, ABSTRACT_NAME_BYTES);
	*ret = TAKE(value);
	return 0;
}
