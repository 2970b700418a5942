#include "cgfence/author/search_path.h"

#include <string.h>

#include "base/text.h"
#include "policy/resolve/history.h"
#include "policy/resolve/links.h"

static bool is_tainted(const char *path, const char *project_top, const struct history *history)
{
	AUTO_FREE char *real = realpath(path, NULL);

	return real && (path_beneath(real, project_top) || path_is_shared(real) ||
			history_covers(history, real));
}

char *search_path_for_tool(const struct project *project, const char *search_path, const char *tool)
{
	AUTO_RESOLUTION_CACHE struct resolution_cache cache = { 0 };
	AUTO_HISTORY struct history history = { 0 };
	AUTO_STRLIST struct strlist safe = { 0 };
	AUTO_FREE char *folders = xstrdup(search_path);
	AUTO_FREE char *home = resolution_target(&cache, project->home);
	AUTO_FREE char *checkout = checkout_around(&cache, project->workspace, home);
	const char *top = checkout ?: project->workspace;
	struct error damaged;

	history_load(home, &history, &damaged);
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *program = xasprintf("%s/%s", folder, tool);

		if (folder[0] == '/' && !is_tainted(folder, top, &history) &&
		    !is_tainted(program, top, &history))
			strlist_add(&safe, folder);
	}
	return strlist_join(&safe, ":");
}
