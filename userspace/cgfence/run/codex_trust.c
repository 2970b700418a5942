#include "cgfence/run/codex_trust.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/run/agent.h"
#include "rules/find_rule.h"

#define LARGEST_SETTINGS (16 << 20)

static bool is_interactive(const struct strlist *words)
{
	static const char *const others[] = { "exec",  "e",      "review", "app-server", "mcp",
					      "login", "logout", "plugin", "update" };

	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (strlist_has(words, others[i]))
			return false;
	return isatty(STDIN_FILENO);
}

/* A string of JSON is one of TOML too. NULL if the path is not UTF-8. */
static char *quoted(const char *path)
{
	json_auto_t *string = json_string(path);

	return json_dumps(string, JSON_ENCODE_ANY);
}

static bool mentions(const char *settings, const char *path)
{
	AUTO_FREE char *basic = quoted(path);
	AUTO_FREE char *literal = xasprintf("'%s'", path ?: "");

	return basic && (strstr(settings, basic) || strstr(settings, literal));
}

void codex_settle_trust(const struct policy *policy, struct strlist *words, struct strlist *notes)
{
	const char *moved = getenv("CODEX_HOME");
	AUTO_FREE char *path = moved && *moved ? path_join(moved, "config.toml")
					       : path_join(policy->home, ".codex/config.toml");
	AUTO_FREE char *here = getcwd(NULL, 0);
	AUTO_FREE char *key = quoted(here);
	AUTO_BUFFER struct buffer settings = { 0 };

	if (!key || policy->audit || policy->private_home || !is_interactive(words) ||
	    !find_path_rule(policy, RULE_PROTECT, path, false))
		return;
	file_read(AT_FDCWD, path, LARGEST_SETTINGS, &settings);
	if (mentions(buffer_text(&settings), here) ||
	    mentions(buffer_text(&settings),
		     policy->original ? policy->workspace : policy->project))
		return;
	AUTO_FREE char *setting = xasprintf("projects={%s={trust_level=\"untrusted\"}}", key);
	words_insert(words, 1, setting);
	words_insert(words, 1, "-c");
	strlist_adopt(notes, xasprintf("Codex cannot save trust from a sandbox, so it opens this "
				       "folder restricted. To trust it, add to %s: [projects.%s] "
				       "and beneath that trust_level = \"trusted\"",
				       path, key));
}
