#include "cgfence/run/copy_environment.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/resolve/copy_mapping.h"
#include "rules/pattern.h"

#define MOST_PTH_BYTES 65536

static char *in_copy(const struct policy *policy, const char *path)
{
	const char *rest = path_beneath(path, policy->original);

	return rest ? path_graft(policy->workspace, rest) : NULL;
}

static void redirect_variable(const struct policy *policy, char **entry)
{
	const size_t start = strcspn(*entry, "=");

	if (!(*entry)[start] || !strstr(*entry, policy->original))
		return;
	AUTO_FREE char *value = xstrdup(*entry + start + 1);
	struct buffer changed = { 0 };

	buffer_add(&changed, *entry, start + 1);
	for (char *rest = value, *item; (item = strsep(&rest, ":"));) {
		AUTO_FREE char *moved = in_copy(policy, item);

		buffer_printf(&changed, "%s%s", moved ?: item, rest ? ":" : "");
	}
	free(*entry);
	*entry = buffer_take(&changed);
}

static void read_pth(const struct policy *policy, const char *path, struct strlist *ret)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(AT_FDCWD, path, MOST_PTH_BYTES, &text) < 0)
		return;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\r\n"));) {
		AUTO_FREE char *moved = in_copy(policy, line);

		if (moved && !strchr(moved, ':') && !strlist_has(ret, moved))
			strlist_adopt(ret, TAKE(moved));
	}
}

static void find_editable_installs(const struct policy *policy, struct strlist *ret)
{
	AUTO_STRLIST struct strlist virtualenvs = { 0 };
	const char *active = getenv("VIRTUAL_ENV");

	copy_mapping_find_virtualenvs(policy->original, &virtualenvs);
	if (active && *active == '/')
		strlist_add(&virtualenvs, active);
	FOR_EACH(folder, &virtualenvs) {
		AUTO_FREE char *pattern = pattern_join(*folder, "/lib/python*/site-packages/*.pth");
		glob_t matches = { 0 };

		if (glob(pattern, 0, NULL, &matches) != 0)
			continue;
		for (size_t i = 0; i < matches.gl_pathc; i++)
			read_pth(policy, matches.gl_pathv[i], ret);
		globfree(&matches);
	}
}

void copy_environment_redirect(const struct policy *policy, struct strlist *environment)
{
	AUTO_STRLIST struct strlist sources = { 0 };

	FOR_EACH(entry, environment)
		redirect_variable(policy, entry);
	find_editable_installs(policy, &sources);
	if (!sources.count)
		return;
	AUTO_FREE char *joined = strlist_join(&sources, ":");
	char **given = environment_find(environment, "PYTHONPATH");
	char *longer =
		xasprintf("%s%s%s", given ? *given : "PYTHONPATH=", given ? ":" : "", joined);

	if (given) {
		free(*given);
		*given = longer;
	} else {
		strlist_adopt(environment, longer);
	}
}
