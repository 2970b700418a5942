#include "ip/hosts_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "ip/hostname.h"

#define FILE_BYTES (64 << 20)
#define SPACE " \t\r"

bool file_has_changed(const char *path, struct stat *seen)
{
	struct stat now = { 0 };

	if (stat(path, &now) < 0)
		now.st_size = -1;
	const bool same = now.st_dev == seen->st_dev && now.st_ino == seen->st_ino &&
			  now.st_size == seen->st_size &&
			  now.st_ctim.tv_sec == seen->st_ctim.tv_sec &&
			  now.st_ctim.tv_nsec == seen->st_ctim.tv_nsec;
	*seen = now;
	return !same;
}

/* Lists that block sites map very many names to 0.0.0.0, which leads nowhere anyway. */
static void read_line(struct hosts_file *file, char *line)
{
	struct address address;
	char *rest = NULL;

	*strchrnul(line, '#') = '\0';
	const char *first = strtok_r(line, SPACE, &rest);
	if (!first || strcmp(first, "0.0.0.0") == 0 || !address_from_text(first, &address))
		return;
	for (char *name; (name = strtok_r(NULL, SPACE, &rest));) {
		for (char *next = name; *next; next++)
			*next = (char)tolower((unsigned char)*next);
		if (host_name_is_valid(name))
			ARRAY_PUSH(&file->entries, (struct hosts_entry){ address, xstrdup(name) });
	}
}

bool hosts_file_refresh(struct hosts_file *file, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!file_has_changed(path, &file->status))
		return false;
	hosts_file_done(file);
	char *rest = file_read(AT_FDCWD, path, FILE_BYTES, &text) == 0 ? text.data : NULL;
	while (rest)
		read_line(file, strsep(&rest, "\n"));
	return true;
}

void hosts_file_done(struct hosts_file *file)
{
	FOR_EACH(entry, &file->entries)
		free(entry->name);
	free(TAKE(file->entries.items));
	file->entries.count = file->entries.capacity = 0;
}
