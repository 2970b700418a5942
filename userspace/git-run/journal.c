#include "git-run/journal.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"

#define SPARE_DESCRIPTORS 64

static struct entry *add(struct journal *journal, enum entry_kind kind, const char *path,
			 const struct stat *status)
{
	struct entry *entry = ARRAY_ADD(&journal->entries);

	*entry = (struct entry){ .kind = kind, .path = xstrdup(path), .fd = -1 };
	if (status) {
		entry->mode = status->st_mode;
		entry->inode = status->st_ino;
		entry->size = status->st_size;
		entry->modified = status->st_mtim;
	}
	return entry;
}

static bool is_lock(const char *path)
{
	return text_equal(strrchr(path, '.'), ".lock");
}

void journal_making(struct journal *journal, const char *path, bool is_folder)
{
	add(journal, ENTRY_MADE, path, NULL)->mode = is_folder ? S_IFDIR : S_IFREG;
	if (is_lock(path))
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the array moves as it grows. */
		*strmap_slot(&journal->locks, path) = (void *)journal->entries.count;
}

/* Once git has given a lock up, a file of that name is another process's. */
static bool cancel_lock(struct journal *journal, const char *path)
{
	const size_t number = is_lock(path) ? (size_t)strmap_get(&journal->locks, path) : 0;

	if (!number)
		return false;
	journal->entries.items[number - 1].kind = ENTRY_CANCELLED;
	*strmap_slot(&journal->locks, path) = NULL;
	return true;
}

/* A rebase replaces the index at each step, and only the first is needed. */
static bool is_saved(struct journal *journal, const char *path)
{
	void **slot = strmap_slot(&journal->saved, path);
	const bool was = *slot;

	*slot = journal;
	return was;
}

static bool has_room_for(int fd)
{
	static struct rlimit limit;

	if (!limit.rlim_cur)
		getrlimit(RLIMIT_NOFILE, &limit);
	return (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur;
}

static void keep_content(struct journal *journal, struct entry *entry)
{
	AUTO_CLOSE int fd = open(entry->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0 && entry->kind == ENTRY_REMOVED && has_room_for(fd)) {
		entry->fd = TAKE_FD(fd);
		return;
	}
	entry->is_lost =
		fd < 0 || fd_read_all(fd, LIMIT_UNDO_BYTES - journal->bytes, &entry->content) < 0;
	if (entry->is_lost)
		buffer_done(&entry->content);
	journal->bytes += entry->content.length;
}

static void keep_link(struct entry *entry)
{
	char target[PATH_MAX];
	const ssize_t length = readlink(entry->path, target, sizeof(target));

	entry->is_lost = length < 0;
	if (length > 0)
		buffer_add(&entry->content, target, (size_t)length);
}

void journal_removing(struct journal *journal, const char *path, const struct stat *status)
{
	if (cancel_lock(journal, path) || (S_ISREG(status->st_mode) && is_saved(journal, path)))
		return;
	struct entry *entry = add(journal, ENTRY_REMOVED, path, status);

	if (S_ISREG(status->st_mode))
		keep_content(journal, entry);
	else if (S_ISLNK(status->st_mode))
		keep_link(entry);
	else
		entry->is_lost = !S_ISDIR(status->st_mode);
}

void journal_opening(struct journal *journal, const char *path, const struct stat *status,
		     bool appends)
{
	if (appends)
		add(journal, ENTRY_APPENDED, path, status);
	else if (!is_saved(journal, path))
		keep_content(journal, add(journal, ENTRY_REWRITTEN, path, status));
}

void journal_moving_folder(struct journal *journal, const char *from, const char *to)
{
	buffer_add_text(&add(journal, ENTRY_MOVED, from, NULL)->content, to);
	strmap_done(&journal->saved);
}

void journal_brokered(struct journal *journal, const char *path)
{
	add(journal, ENTRY_BROKERED, path, NULL);
}

void journal_done(struct journal *journal)
{
	FOR_EACH(entry, &journal->entries) {
		free(entry->path);
		close_fd(&entry->fd);
		buffer_done(&entry->content);
	}
	free(journal->entries.items);
	strmap_done(&journal->locks);
	strmap_done(&journal->saved);
}
