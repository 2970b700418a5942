/* A repository brings hooks and settings that `cgfence run` reads unconfined. */
#include <string.h>

#include "fuzz.h"
#include "policy/survey/command.h"
#include "policy/survey/settings.h"
#include "policy/survey/shell_syntax.h"

static void found(void *context, const struct named_file *file)
{
	(void)context;
	require(*file->path && !strstr(file->path, SHELL_UNKNOWN));
	require(file->folder[0] == '/' && file->certainty <= CERTAIN);
}

static char *home(void *context, const char *name)
{
	(void)context;
	require(*name == '~');
	return xstrdup("/home");
}

static char *follow(void *context, const char *path)
{
	(void)context;
	require(*path == '/');
	return xstrdup(path);
}

static bool may_spend(void *context, size_t bytes)
{
	size_t *left = context;

	*left -= bytes < *left ? bytes : *left;
	return *left > 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	size_t left = 1 << 20;
	const struct command_setting setting = {
		&left, found, home, follow, may_spend, "/top/sub", "/top", "/top/hook", "/bin",
	};

	command_find_files(text, CERTAIN, &setting);
	json_auto_t *tables = settings_from_braces(text);
	json_auto_t *documents = settings_from_yaml(text);
	require(json_array_size(tables) > 0 && json_is_array(documents));
	return 0;
}
