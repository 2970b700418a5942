#include "git-run/undo.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* New objects are not recorded: they do no harm, unless their whole store is new. */
static bool is_object_store(const char *path)
{
	AUTO_FREE char *head = xasprintf("%s/../HEAD", path);

	return text_equal(basename(path), "objects") && access(head, F_OK) == 0;
}

static int remove_made(const struct entry *entry)
{
	struct stat status;

	if (lstat(entry->path, &status) < 0)
		return 0;
	if (!S_ISDIR(entry->mode))
		return unlink(entry->path);
	/* What another program has put in it meanwhile stays. */
	return rmdir(entry->path) == 0 || errno == ENOTEMPTY || errno == ENOENT ? 0 : -1;
}

static int fill(int fd, const struct entry *entry)
{
	ssize_t sent = 0;

	for (off_t at = 0; entry->fd >= 0 && (sent = sendfile(fd, entry->fd, &at, INT_MAX)) > 0;)
		continue;
	if (sent < 0 || fd_write_all(fd, entry->content.data, entry->content.length) < 0 ||
	    fchmod(fd, entry->mode & ALLPERMS) < 0)
		return -1;
	return futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, entry->modified });
}

static int restore_file(const struct entry *entry)
{
	if (unlink(entry->path) < 0 && errno != ENOENT)
		return -1;
	AUTO_CLOSE int fd = open(entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return fd < 0 ? -1 : fill(fd, entry);
}

static int restore(const struct entry *entry)
{
	struct stat status;
	const bool exists = lstat(entry->path, &status) == 0;

	if (S_ISDIR(entry->mode))
		return exists ? 0 : mkdir(entry->path, entry->mode & ALLPERMS);
	/* The open descriptor keeps the inode's number from being used again. */
	if (exists && entry->fd >= 0 && status.st_ino == entry->inode)
		return 0;
	if (entry->is_lost)
		return -1;
	if (S_ISREG(entry->mode))
		return restore_file(entry);
	if (exists && unlink(entry->path) < 0)
		return -1;
	return symlink(buffer_text(&entry->content), entry->path);
}

static int cut_back(const struct entry *entry)
{
	struct stat status;

	if (lstat(entry->path, &status) < 0 || status.st_size <= entry->size)
		return 0;
	return truncate(entry->path, entry->size);
}

static int move_back(const struct entry *entry)
{
	struct stat status;

	return lstat(entry->path, &status) == 0 ? 0 : rename(entry->content.data, entry->path);
}

static int undo_in_broker(const struct entry *entry, struct broker_link *broker)
{
	AUTO_REPLY struct reply reply = broker_ask(broker, "undo", entry->path, 0, -1);

	return reply.answer == ANSWER_DONE ? reply.result : -1;
}

static int undo(const struct entry *entry, struct broker_link *broker)
{
	switch (entry->kind) {
	case ENTRY_MADE:
		return remove_made(entry);
	case ENTRY_REMOVED:
	case ENTRY_REWRITTEN:
		return restore(entry);
	case ENTRY_APPENDED:
		return cut_back(entry);
	case ENTRY_MOVED:
		return move_back(entry);
	case ENTRY_BROKERED:
		return undo_in_broker(entry, broker);
	default:
		return 0;
	}
}

void undo_all(struct journal *journal, struct broker_link *broker, struct strlist *failed)
{
	/* First, while HEAD is there to tell by: newer versions of git make it after the store. */
	FOR_EACH(entry, &journal->entries)
		if (entry->kind == ENTRY_MADE && S_ISDIR(entry->mode) &&
		    is_object_store(entry->path))
			folder_remove(entry->path);
	for (size_t i = journal->entries.count; i-- > 0;) {
		const struct entry *entry = &journal->entries.items[i];

		if (undo(entry, broker) < 0)
			strlist_add(failed, entry->path);
	}
}
