#include "policy/resolve/agent.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "policy/parse/load.h"

#define PACKAGES "/node_modules"

static const struct agent agents[] = {
	{ "claude", "claude-code", ".claude" },
	{ "codex", "codex", ".codex" },
	{ "gemini", "gemini", ".gemini" },
};

const struct agent *agent_named(const char *command)
{
	for (size_t i = 0; i < COUNT_OF(agents); i++)
		if (text_equal(command, agents[i].command))
			return &agents[i];
	return NULL;
}

const struct agent *agent_of(const char *program)
{
	return program && program[0] == '/' ? agent_named(basename(program)) : NULL;
}

const struct agent *agent_of_preset(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(agents); i++)
		if (text_equal(name, agents[i].preset))
			return &agents[i];
	return NULL;
}

bool agent_preset_is_loaded(const struct policy_set *set, const char *preset)
{
	FOR_EACH_FILE(file, set)
		if (text_equal(file->name, preset))
			return true;
	return false;
}

static char *if_runnable(const char *folder, const char *program)
{
	AUTO_FREE char *here = folder[0] == '/' ? NULL : getcwd(NULL, 0);
	AUTO_FREE char *joined = xasprintf("%s/%s/%s", here ?: "", folder, program);
	AUTO_FREE char *path = path_tidy(joined);
	struct stat status;

	return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode)
		       ? TAKE(path)
		       : NULL;
}

char *program_on_path(const char *program, const char *search_path)
{
	AUTO_FREE char *folders = xstrdup(search_path ?: "/bin:/usr/bin");
	char *found = NULL;

	if (strchr(program, '/'))
		return if_runnable(program[0] == '/' ? "/" : ".", program);
	for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));)
		found = if_runnable(folder, program);
	return found;
}

char *packages_around(const char *path)
{
	const char *packages = strstr(path, PACKAGES "/");

	return packages ? xstrndup(path, (size_t)(packages - path) + strlen(PACKAGES)) : NULL;
}

void agent_find_files(const struct variables *variables, const char *program,
		      struct resolution_cache *cache, struct strlist *ret)
{
	AUTO_FREE char *search_path = NULL;
	struct error unset;

	if (!agent_of(program))
		return;
	AUTO_FREE char *target = resolution_target(cache, program);
	AUTO_FREE char *packages = packages_around(target);

	strlist_add(ret, packages ?: target);
	if (!packages || expand_value(variables, "${env:PATH}", &search_path, &unset) < 0)
		return;
	char *node = program_on_path("node", search_path);
	if (node)
		strlist_adopt(ret, node);
}
