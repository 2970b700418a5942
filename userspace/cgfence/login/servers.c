#include "cgfence/login/servers.h"

#include <fcntl.h>
#include <regex.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "rules/destination.h"

#define LARGEST_SETTINGS (16 << 20)
/* As JSON, TOML and the environment write it. The URL's scheme and host are the last two groups. */
#define URL_SETTING "(%s)[\"']? *[=:] *[\"']?([a-z]+)://([^@/\"' ]*@)?([^/?#\"' \r]+)"
#define GROUP_OF_SCHEME 2
#define GROUP_OF_HOST 4
#define FLAGS (REG_EXTENDED | REG_ICASE | REG_NEWLINE)

static void add_lines(struct buffer *text, char *const *lines)
{
	for (; *lines; lines++)
		buffer_printf(text, "%s\n", *lines);
}

static void add_settings(struct buffer *text, const char *path)
{
	AUTO_BUFFER struct buffer settings = { 0 };

	file_read(AT_FDCWD, path, LARGEST_SETTINGS, &settings);
	for (char *rest = settings.data, *line; (line = strsep(&rest, "\n"));)
		if (line[strspn(line, " \t")] != '#')
			buffer_printf(text, "%s\n", line);
}

static bool mentions(const char *text, const char *expression)
{
	regex_t compiled;

	if (!expression || regcomp(&compiled, expression, FLAGS | REG_NOSUB) != 0)
		return false;
	const bool found = regexec(&compiled, text, 0, NULL, 0) == 0;

	regfree(&compiled);
	return found;
}

static char *group_of(const char *text, regmatch_t group)
{
	return xstrndup(text + group.rm_so, (size_t)(group.rm_eo - group.rm_so));
}

static char *add_server(const char *text, const regmatch_t *groups, struct strlist *into)
{
	AUTO_FREE char *scheme = group_of(text, groups[GROUP_OF_SCHEME]);
	AUTO_FREE char *host = group_of(text, groups[GROUP_OF_HOST]);
	struct destination destination = { 0 };
	struct error unused;

	if (strcasecmp(scheme, "https") != 0 || strchr(host, '*') ||
	    destination_parse(host, &destination, &unused) < 0 || !destination.name[0])
		return xasprintf("its server %s://%s is not HTTPS under a host name", scheme, host);
	if (!strlist_has(into, host))
		strlist_add(into, host);
	return NULL;
}

char *login_find_servers(const struct login_kind *kind, const char *folder, char *const *words,
			 struct strlist *into)
{
	AUTO_FREE char *settings = path_join(folder, kind->settings);
	AUTO_BUFFER struct buffer all = { 0 };
	regmatch_t groups[GROUP_OF_HOST + 1];
	regex_t compiled;
	char *obstacle = NULL;

	for (const char *const *host = kind->hosts; *host; host++)
		strlist_add(into, *host);
	add_lines(&all, environ);
	add_lines(&all, words);
	add_settings(&all, settings);
	const char *text = buffer_text(&all);
	AUTO_FREE char *expression = xasprintf(
		URL_SETTING, mentions(text, kind->any_url_if) ? "base_url" : kind->url_settings);

	if (regcomp(&compiled, expression, FLAGS) != 0)
		return xstrdup("its settings cannot be searched");
	for (; !obstacle && regexec(&compiled, text, COUNT_OF(groups), groups, 0) == 0;
	     text += groups[0].rm_eo)
		obstacle = add_server(text, groups, into);
	regfree(&compiled);
	return obstacle;
}
