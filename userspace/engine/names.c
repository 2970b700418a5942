#include "engine/names.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "engine/system.h"
#include "rules/container.h"

#define LARGEST_FILE (1 << 20)
#define SHORT_ID_DIGITS 12

/* Podman has a container try its search domain first. */
static void add_name(struct buffer *text, const char *name)
{
	if (name_is_plain(name))
		buffer_printf(text, " %s %s.dns.podman", name, name);
}

static void add_lines(struct buffer *text, const json_t *container, const char *mark)
{
	json_t *networks =
		json_object_get(json_object_get(container, "NetworkSettings"), "Networks");
	const json_t *endpoint, *alias;
	const char *network;
	size_t i;

	json_object_foreach(networks, network, endpoint) {
		if (!name_is_plain(json_get_text(endpoint, "IPAddress")))
			continue;
		buffer_printf(text, "%s %.*s", json_get_text(endpoint, "IPAddress"),
			      SHORT_ID_DIGITS, json_get_text(container, "Id"));
		add_name(text, text_after(json_get_text(container, "Name") ?: "", "/"));
		add_name(text, json_get_text(json_object_get(container, "Config"), "Hostname"));
		json_array_foreach(json_object_get(endpoint, "Aliases"), i, alias)
			add_name(text, json_string_value(alias));
		buffer_printf(text, "%s\n", mark);
	}
}

void names_publish(const struct filter *filter, const json_t *container)
{
	AUTO_CLOSE int lock = open(filter->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *path = xasprintf("%s/" CONTAINERS_NAMES, filter->folder);
	AUTO_FREE char *mark = xasprintf(" # %d", getpid());
	AUTO_BUFFER struct buffer old = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return;
	file_read(AT_FDCWD, path, LARGEST_FILE, &old);
	for (char *rest = old.data, *line; (line = strsep(&rest, "\n"));)
		if (*line && !text_equal(strstr(line, " #"), mark))
			buffer_printf(&text, "%s\n", line);
	add_lines(&text, container, mark);
	file_replace(path, buffer_text(&text), 0644);
}
