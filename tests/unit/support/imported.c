#include "support/imported.h"

#include "base/text.h"
#include "cgfence/author/importer.h"
#include "decide/hosts.h"
#include "support/scene.h"

#include "support/testing.h"

struct imported imported;

static const char *keep_lines(const struct strlist *lines)
{
	char *text = strlist_join(lines, "\n");

	strlist_adopt(&scene.texts, text);
	return text;
}

int import_try(const char *format, const char *path, const char *text)
{
	const struct strlist *variables = &scene.request.environment;
	AUTO_FREE char **environment = xcalloc(variables->count + 1, sizeof(*environment));

	for (size_t i = 0; i < variables->count; i++)
		environment[i] = variables->items[i];
	AUTO_IMPORT struct import import = { .path = scene_path(path),
					     .home = scene.home,
					     .workspace = scene.request.workspace,
					     .environment = environment };
	if (text)
		scene_file(path, text);
	const int result = import_file(&import, format, &scene.error);
	AUTO_FREE char *policy = draft_render(&import.draft);
	imported = (struct imported){ keep_lines(&import.report), keep_lines(&import.summary),
				      import.lost_a_restriction };
	if (result == 0)
		scene_load(policy);
	return result;
}

void import_text(const char *format, const char *path, const char *text)
{
	if (import_try(format, path, text) < 0)
		fail_msg("%s", scene.error.text);
}

void import_json(const char *format, const char *text)
{
	AUTO_FREE char *json = xstrdup(text);

	for (char *at = json; (at = strchr(at, '\''));)
		*at = '"';
	import_text(format, "settings.json", json);
}

bool import_reaches(const char *host)
{
	const struct host_rule *rule = find_host_rule(&scene.policy, host, 443);

	return rule && !rule->deny;
}

bool import_noted(const char *kind, const char *rule)
{
	AUTO_FREE char *lines = xstrdup(imported.report);
	AUTO_FREE char *word = xasprintf(" %s", rule);

	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
		for (const char *at = line; text_after(line, kind) && (at = strstr(at, word)); at++)
			if (strchr(",: ", at[strlen(word)]))
				return true;
	return false;
}
