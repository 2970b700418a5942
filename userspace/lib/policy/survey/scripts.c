/* Protects the scripts that a command line names, and those that they name in turn. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "policy/survey/parts.h"

#define MOST_DEPTH 4
#define MOST_MATCHES 64
#define MOST_SCRIPT_BYTES (256 << 10)
#define FIRST_LINE_BYTES 256
/* In the hook that pre-commit installs, before the name of its settings. */
#define PRE_COMMIT_SIGN "hook-impl --config="
#define EXECUTABLE (S_IXUSR | S_IXGRP | S_IXOTH)

struct origin {
	struct survey *survey;
	const char *folder, *top;
	int depth;
};

static bool is_virtualenv(const char *folder)
{
	static const char *const usual[] = { ".venv", "venv", "env", ".direnv", ".tox" };

	return IS_AMONG(basename(folder), usual) || place_has(folder, "pyvenv.cfg", S_IFREG);
}

/* The folder above the bin/ that `path` is or lies in, if it is beneath a start; else NULL. */
static char *environment_of(const struct survey *survey, const char *path)
{
	AUTO_FREE char *bin =
		text_equal(basename(path), "bin") ? xstrdup(path) : place_parent(path);
	AUTO_FREE char *folder = place_parent(bin);
	const char *inside = survey_inside(survey, folder);

	return text_equal(basename(bin), "bin") && inside && *inside ? TAKE(folder) : NULL;
}

bool scripts_is_packaged(struct survey *survey, const char *path)
{
	AUTO_FREE char *closed = xasprintf("%s/", survey_inside(survey, path) ?: "");
	AUTO_FREE char *environment = environment_of(survey, path);

	if (strstr(closed, "/node_modules/"))
		return true;
	if (!environment)
		return false;
	if (is_virtualenv(environment) || text_equal(basename(path), "activate"))
		return true;
	/* Or a sandbox could have the next start take this folder for a virtualenv. */
	AUTO_FREE char *sign = place_join(environment, "pyvenv.cfg");
	survey_add(survey, SET_SCRIPTS, sign);
	return false;
}

/* Of a regular file; empty if it cannot be read. */
static void read_start(const char *path, char ret[FIRST_LINE_BYTES])
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	memset(ret, 0, FIRST_LINE_BYTES);
	if (fd >= 0 && read(fd, ret, FIRST_LINE_BYTES - 1) < 0)
		*ret = '\0';
}

static bool is_code(const struct survey *survey, const char *path, const struct named_file *file,
		    const struct stat *status)
{
	char start[FIRST_LINE_BYTES] = "";

	if (file->certainty == CERTAIN || (file->certainty == LIKELY && name_is_script(path)))
		return true;
	if (file->certainty == LIKELY && file->use == USE_SHELL)
		return true;
	if (survey_inside(survey, path))
		read_start(path, start);
	if (text_after(start, "#!") || text_after(start, "\177ELF"))
		return true;
	/* On some filesystems every file is executable. */
	return (status->st_mode & EXECUTABLE) &&
	       (name_is_script(path) || !strchr(basename(path), '.'));
}

static void protect(const struct origin *origin, const char *path, const struct named_file *file)
{
	struct survey *survey = origin->survey;
	AUTO_FREE char *tidy = path_tidy(path);
	AUTO_FREE char *target = survey_follow(survey, "/", path);

	if (file->use == USE_INPUT || scripts_is_packaged(survey, tidy) ||
	    scripts_is_packaged(survey, target)) {
		if (survey_inside(survey, tidy))
			survey_add(survey, SET_SCRIPT_INPUTS, tidy);
		return;
	}
	survey_protect(survey, SET_SCRIPTS, path);
	/* The system's scripts name nothing of the project's. */
	if (origin->depth < MOST_DEPTH &&
	    (survey_inside(survey, target) || path_beneath(target, survey->variables->home)))
		scripts_queue(survey, &(struct script){ .path = (char *)path,
							.folder = (char *)file->folder,
							.top = (char *)origin->top,
							.is_shell = file->use == USE_SHELL,
							.depth = origin->depth + 1,
							.is_doubtful = file->certainty != CERTAIN &&
								       !survey->within });
}

static void consider(const struct origin *origin, const char *path, const struct named_file *file,
		     bool may_be_absent)
{
	struct survey *survey = origin->survey;
	struct stat status;

	if (!survey_spend(survey, &survey->budget.looks, 1))
		return;
	if (stat(path, &status) == 0) {
		if (S_ISREG(status.st_mode) && is_code(survey, path, file, &status))
			protect(origin, path, file);
		return;
	}
	const bool is_named_as_code = file->use == USE_SHELL || name_is_script(path);
	if (may_be_absent &&
	    (file->certainty == CERTAIN || (file->certainty == LIKELY && is_named_as_code)))
		protect(origin, path, file);
}

/* For `*` the whole folder is protected, as a new file there would run too. */
static void consider_matches(const struct origin *origin, const char *pattern,
			     const struct named_file *file)
{
	struct survey *survey = origin->survey;
	AUTO_FREE char *folder = place_parent(pattern);
	AUTO_STRLIST struct strlist entries = { 0 };

	if (file->certainty != CERTAIN || strpbrk(folder, "*?"))
		return;
	if (!survey->within && !scripts_is_packaged(survey, folder) &&
	    (text_equal(basename(pattern), "*") || text_equal(strrchr(folder, '.'), ".d")))
		survey_protect(survey, SET_SCRIPTS, folder);
	survey_list(survey, folder, DT_UNKNOWN, &entries);
	/* A sandbox may have added some of them. */
	struct named_file match = *file;
	size_t count = 0;
	match.certainty = LIKELY;
	FOR_EACH(entry, &entries)
		if (count < MOST_MATCHES &&
		    fnmatch(basename(pattern), basename(*entry), FNM_PERIOD) == 0) {
			consider(origin, *entry, &match, false);
			count++;
		}
}

/* A program on PATH matters here if it is, or is a link to, a file that the sandbox can write. */
static void consider_on_path(const struct origin *origin, const struct named_file *file)
{
	struct survey *survey = origin->survey;
	AUTO_FREE char *folders = xstrdup(file->search_path ?: "");
	AUTO_FREE char *key = xasprintf("%s:%s", file->path, folders);

	if (!survey_is_new(survey, "program", key))
		return;
	for (char *rest = folders, *entry; (entry = strsep(&rest, ":"));) {
		AUTO_FREE char *folder = place_join(file->folder, entry);
		AUTO_FREE char *path = place_join(folder, file->path);

		if (!*entry || !survey_spend(survey, &survey->budget.bytes, FIRST_LINE_BYTES) ||
		    !place_has("/", path, S_IFREG))
			continue;
		AUTO_FREE char *target = survey_follow(survey, "/", path);
		if (survey_inside(survey, target))
			consider(origin, path, file, false);
		return;
	}
}

static void on_found(void *context, const struct named_file *file)
{
	const struct origin *origin = context;
	AUTO_FREE char *path = place_join(file->folder, file->path);

	if (file->use == USE_FOLDER) {
		AUTO_FREE char *all = place_join(path, "*");

		consider_matches(origin, all, file);
	} else if (file->use == USE_PROGRAM && !strchr(file->path, '/')) {
		if (file->certainty == CERTAIN)
			consider_on_path(origin, file);
		/* Hook runners and editors also take a bare name for a file of the project. */
		if (file->certainty != CERTAIN || name_is_script(path))
			consider(origin, path, file, false);
	} else if (strpbrk(file->path, "*?") && !place_has("/", path, S_IFREG)) {
		consider_matches(origin, path, file);
	} else {
		consider(origin, path, file, !strstr(file->path, "://"));
		/* A `cd` on a branch that is not taken leaves the command where it started. */
		if (*file->path != '/' && !text_equal(file->folder, origin->folder) &&
		    !place_has("/", path, S_IFREG)) {
			AUTO_FREE char *other = place_join(origin->folder, file->path);

			consider(origin, other, file, false);
		}
	}
}

static char *on_home(void *context, const char *name)
{
	return survey_expand_home(((const struct origin *)context)->survey, name);
}

static char *on_follow(void *context, const char *path)
{
	return survey_follow(((const struct origin *)context)->survey, "/", path);
}

static bool on_spend(void *context, size_t bytes)
{
	struct survey *survey = ((const struct origin *)context)->survey;

	return survey->budget.looks && survey_spend(survey, &survey->budget.bytes, bytes);
}

static void read_text(struct origin *origin, const char *text, const char *script,
		      enum certainty certainty)
{
	const struct command_setting setting = {
		.context = origin,
		.found = on_found,
		.home = on_home,
		.follow = on_follow,
		.may_spend = on_spend,
		.folder = origin->folder,
		.top = origin->top,
		.script = script,
		.search_path = origin->survey->search_path,
	};

	command_find_files(text, certainty, &setting);
}

void scripts_of_line(struct survey *survey, const char *line, const char *folder, const char *top,
		     enum certainty certainty)
{
	read_text(&(struct origin){ survey, folder, top, 0 }, line, NULL, certainty);
}

void scripts_queue(struct survey *survey, const struct script *script)
{
	AUTO_FREE char *key =
		xasprintf("%d%s//%s", script->is_doubtful, script->path, script->folder);

	if (!survey_is_new(survey, "script", key))
		return;
	*ARRAY_ADD(&survey->scripts) = (struct script){
		.path = xstrdup(script->path),
		.folder = xstrdup(script->folder),
		.top = xstrdup(script->top),
		.is_shell = script->is_shell,
		.depth = script->depth,
		.is_doubtful = script->is_doubtful,
	};
}

static bool is_shell_script(const struct script *script, char *first_line)
{
	const char *ending = strrchr(basename(script->path), '.');
	char *position;

	if (script->is_shell)
		return true;
	if (!text_after(first_line, "#!"))
		return !ending || ending == basename(script->path) || name_is_shell(ending + 1);
	for (char *word = strtok_r(first_line + 2, " \t\r", &position); word;
	     word = strtok_r(NULL, " \t\r", &position))
		if (name_is_shell(word))
			return true;
	return false;
}

/* In another language, a command is a quoted string that starts with a path. */
static void read_strings(struct origin *origin, char *text)
{
	for (char *rest = text, *piece; (piece = strsep(&rest, "'\"`\n"));)
		if (piece[strcspn(piece, "/ ")] == '/' && *piece != '#')
			read_text(origin, piece, NULL, MENTIONED);
}

static void read_script(struct survey *survey, const struct script *script)
{
	struct origin origin = { survey, script->folder, script->top, script->depth };
	const enum certainty certainty = script->is_doubtful ? LIKELY : CERTAIN;
	char start[FIRST_LINE_BYTES];
	struct stat status;

	if (stat(script->path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	read_start(script->path, start);
	*strchrnul(start, '\n') = '\0';
	if (text_after(start, "#!"))
		read_text(&origin, start + 2, NULL, certainty);
	const bool is_shell = is_shell_script(script, start);
	/* Programs and bundles are large, and name nothing that can be found here. */
	if (text_after(start, "\177ELF") || status.st_size > MOST_SCRIPT_BYTES)
		return;
	AUTO_FREE char *text = survey_read(survey, script->path, MOST_SCRIPT_BYTES);
	const char *settings = text ? strstr(text, PRE_COMMIT_SIGN) : NULL;
	if (settings && !script->is_doubtful) {
		settings += strlen(PRE_COMMIT_SIGN);
		AUTO_FREE char *name = xstrndup(settings, strcspn(settings, " )\n"));
		unasked_read_named(survey, name, script->top);
	}
	if (text && is_shell)
		read_text(&origin, text, script->path, certainty);
	else if (text)
		read_strings(&origin, text);
}

/* Level by level, so that the budget goes to what is nearest to the settings. */
void scripts_follow(struct survey *survey)
{
	while (survey->scripts_read < survey->scripts.count) {
		const struct script script = survey->scripts.items[survey->scripts_read++];

		if (!script.is_doubtful && survey_spend(survey, &survey->budget.looks, 1))
			read_script(survey, &script);
	}
}

void scripts_follow_doubtful(struct survey *survey)
{
	for (size_t i = 0; i < survey->scripts.count; i++) {
		const struct script script = survey->scripts.items[i];

		if (script.is_doubtful && survey_spend(survey, &survey->budget.looks, 1))
			read_script(survey, &script);
	}
}

void scripts_done(struct survey *survey)
{
	FOR_EACH(script, &survey->scripts) {
		free(script->path);
		free(script->folder);
		free(script->top);
	}
	free(survey->scripts.items);
}
