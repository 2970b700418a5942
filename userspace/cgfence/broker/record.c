#include "cgfence/broker/record.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/limits.h"

#define HEADING "# cgfence git record 1\n"
#define PLACE_LINK "repository"

/* Copies and checkouts in /tmp come and go. */
static void remove_orphans(const char *records)
{
	AUTO_DIR DIR *folder = folder_open(AT_FDCWD, records);

	for (const struct dirent *entry; folder && (entry = tree_next(folder));) {
		AUTO_FREE char *record = path_join(records, entry->d_name);
		AUTO_FREE char *link = path_join(record, PLACE_LINK);
		struct stat status;

		if (lstat(link, &status) == 0 && stat(link, &status) < 0 && errno == ENOENT)
			folder_remove(record);
	}
}

void record_open(const char *home, const char *place, struct record *ret)
{
	*ret = (struct record){ .folder = record_folder(home, place) };
	AUTO_FREE char *records = path_parent(ret->folder);
	AUTO_FREE char *link = path_join(ret->folder, PLACE_LINK);
	if (access(link, F_OK) == 0)
		return;
	remove_orphans(records);
	if (folder_make(records, 0700) == 0 && folder_make(ret->folder, 0700) == 0 &&
	    symlink(place, link) < 0 && errno != EEXIST)
		rmdir(ret->folder);
}

static bool remember(struct record *record, const char *fact)
{
	void **slot = strmap_slot(&record->positions, fact);

	if (*slot)
		return false;
	strlist_add(&record->facts, fact);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): a number, never followed. */
	*slot = (void *)record->facts.count;
	return true;
}

static void read_on(struct record *record, int fd)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (lseek(fd, record->read_to, SEEK_SET) < 0 ||
	    fd_read_all(fd, LIMIT_RECORD_BYTES, &text) < 0) {
		record->is_unusable = true;
		return;
	}
	if (!text.length)
		return;
	record->is_unusable |= (!record->read_to && !text_after(text.data, HEADING)) ||
			       text.data[text.length - 1] != '\n' ||
			       strlen(text.data) != text.length;
	record->read_to += (off_t)text.length;
	record->is_unusable |= record->read_to >= LIMIT_RECORD_BYTES;
	char *rest = text.data;
	for (const char *line; (line = strsep(&rest, "\n")) && rest;)
		remember(record, line);
}

static int open_locked(const struct record *record, int flags, int lock)
{
	AUTO_FREE char *path = path_join(record->folder, "facts");
	AUTO_CLOSE int fd = open(path, flags | O_CLOEXEC, 0600);

	return fd < 0 || flock(fd, lock) < 0 ? always_negative(-errno) : TAKE_FD(fd);
}

void record_refresh(struct record *record)
{
	AUTO_CLOSE int fd = open_locked(record, O_RDONLY, LOCK_SH);

	if (fd >= 0)
		read_on(record, fd);
	else
		record->is_unusable |= fd != -ENOENT && fd != -ENOTDIR;
}

size_t record_position(const struct record *record, const char *fact)
{
	return (size_t)strmap_get(&record->positions, fact);
}

bool record_has(const struct record *record, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *fact = xvasprintf(format, arguments);
	va_end(arguments);
	return record_position(record, fact) > 0;
}

int record_add_all(struct record *record, const struct strlist *facts)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!facts->count)
		return 0;
	AUTO_CLOSE int fd = open_locked(record, O_RDWR | O_CREAT | O_APPEND, LOCK_EX);
	if (fd >= 0)
		read_on(record, fd);
	if (!record->read_to)
		buffer_add_text(&text, HEADING);
	FOR_EACH(fact, facts)
		if (remember(record, *fact))
			buffer_printf(&text, "%s\n", *fact);
	if (fd < 0 || record->is_unusable)
		return fd < 0 ? fd : -EBADMSG;
	const int result = fd_write_all(fd, text.data, text.length);
	if (result < 0)
		return ftruncate(fd, record->read_to) < 0 ? -errno : result;
	record->read_to += (off_t)text.length;
	return 0;
}

int record_add(struct record *record, const char *fact)
{
	AUTO_STRLIST struct strlist one = { 0 };

	strlist_add(&one, fact);
	return record_add_all(record, &one);
}

void record_close(struct record *record)
{
	free(record->folder);
	strlist_done(&record->facts);
	strmap_done(&record->positions);
}
