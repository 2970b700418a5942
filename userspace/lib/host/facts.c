#include "host/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"

#define LARGEST_FILE (64 << 20)

char *host_read(const char *root, const char *path)
{
	AUTO_FREE char *full = xasprintf("%s%s", root, path);
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(AT_FDCWD, full, LARGEST_FILE, &text) < 0)
		return NULL;
	const bool has_newline = text.length && text.data[text.length - 1] == '\n';
	return xstrndup(buffer_text(&text), text.length - has_newline);
}

bool host_has(const char *root, const char *path)
{
	AUTO_FREE char *full = xasprintf("%s%s", root, path);

	return access(full, F_OK) == 0;
}

static char *without_quotes(const char *value)
{
	value += *value == '"';
	return xstrndup(value, strcspn(value, "\"\n"));
}

/* What follows `name` and `separator` in `line`, or NULL. */
static const char *value_of(const char *line, const char *name, char separator)
{
	const char *rest = text_after(line, name);

	return rest && *rest == separator ? rest + 1 : NULL;
}

char *host_boot_option(const char *root, const char *name)
{
	AUTO_FREE char *line = host_read(root, "/proc/cmdline");
	const char *last = NULL;
	char *rest = line;

	/* The words after "--" belong to init. */
	for (const char *word; (word = strsep(&rest, " \t")) && !text_equal(word, "--");)
		last = value_of(word, name, '=') ?: last;
	return last ? without_quotes(last) : NULL;
}

/* zlib reads a file that is not compressed as it is. */
static gzFile open_configuration(const char *root)
{
	AUTO_FREE char *release = host_read(root, "/proc/sys/kernel/osrelease");
	AUTO_FREE char *running = xasprintf("%s/proc/config.gz", root);
	AUTO_FREE char *boot = xasprintf("%s/boot/config-%s", root, release ?: "");
	AUTO_FREE char *modules = xasprintf("%s/lib/modules/%s/config", root, release ?: "");

	return gzopen(running, "re") ?: gzopen(boot, "re") ?: gzopen(modules, "re");
}

char *host_build_option(const char *root, const char *name)
{
	gzFile file = open_configuration(root);
	const char *value = NULL;
	char line[4096];

	if (!file)
		return NULL;
	while (!value && gzgets(file, line, sizeof(line)))
		value = value_of(line, name, '=');
	gzclose(file);
	return without_quotes(value ?: "");
}

char *host_status_value(const char *status, const char *name)
{
	AUTO_FREE char *copy = xstrdup(status);
	char *rest = copy;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *value = value_of(line, name, ':');

		if (value)
			return xstrdup(value + strspn(value, " \t"));
	}
	return NULL;
}
