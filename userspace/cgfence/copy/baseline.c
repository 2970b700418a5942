#include "cgfence/copy/baseline.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"

#define ENTRIES_FILE "baseline"
#define DRAFT_FILE "baseline.new"
#define CONTENTS_FILE "contents"
#define HEADING "cgfence baseline 1\n"

#define LARGEST_KEPT (1 << 20)
/* No filesystem that clones has larger blocks. */
#define CLONE_ALIGNMENT (1 << 16)
#define PENDING_BYTES (1 << 18)

/* In this machine's byte order. The path and the link follow, each with its NUL. */
struct record {
	uint64_t mode, size;
	int64_t kept_at;
	struct stamp real, in_copy;
};
_Static_assert(sizeof(struct record) == 56, "a stored record has no padding");

static int open_contents(struct baseline *baseline, int dir, int flags)
{
	struct stat status;

	baseline->contents = openat(dir, CONTENTS_FILE, O_RDWR | O_CLOEXEC | flags, 0600);
	if (baseline->contents < 0 || fstat(baseline->contents, &status) < 0)
		return -errno;
	baseline->written = (uint64_t)status.st_size;
	return 0;
}

int baseline_create(int dir, struct baseline *ret)
{
	return open_contents(ret, dir, O_CREAT | O_EXCL);
}

struct baseline_entry *baseline_add(struct baseline *baseline, const char *path)
{
	struct baseline_entry *entry = ARRAY_ADD(&baseline->entries);

	entry->path = xstrdup(path);
	entry->kept_at = NOT_KEPT;
	return entry;
}

struct baseline_entry *baseline_find(struct baseline *baseline, const char *path)
{
	const uint32_t number = intern(&baseline->numbers, path, strlen(path));

	return number < baseline->entries.count ? &baseline->entries.items[number]
						: baseline_add(baseline, path);
}

static const char *take_text(const char **at, const char *end)
{
	const char *text = *at, *last = memchr(text, '\0', (size_t)(end - text));

	*at = last ? last + 1 : end;
	return last ? text : NULL;
}

/* An empty path ends the list, so that a file that was cut short is noticed. */
static int parse(struct baseline *baseline, const char *at, const char *end)
{
	for (struct record record; (size_t)(end - at) >= sizeof(record);) {
		memcpy(&record, at, sizeof(record));
		at += sizeof(record);
		const char *path = take_text(&at, end), *link = take_text(&at, end);
		if (!path || !link)
			break;
		if (!*path)
			return 0;
		struct baseline_entry *entry = baseline_find(baseline, path);
		node_done(&entry->node);
		entry->node = (struct node){ (uint32_t)record.mode, record.size, record.real,
					     S_ISLNK(record.mode) ? xstrdup(link) : NULL };
		entry->in_copy = record.in_copy;
		entry->kept_at = record.kept_at;
	}
	return -EBADMSG;
}

int baseline_load(int dir, struct baseline *ret)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	const int result =
		file_read(dir, ENTRIES_FILE, SIZE_MAX, &bytes) ?: open_contents(ret, dir, 0);
	const char *records = text_after(buffer_text(&bytes), HEADING);

	if (result < 0)
		return result;
	return records ? parse(ret, records, bytes.data + bytes.length) : -EBADMSG;
}

static int flush(struct baseline *baseline)
{
	struct buffer *pending = &baseline->pending;

	if (pending->length == 0)
		return 0;
	if (lseek(baseline->contents, (off_t)baseline->written, SEEK_SET) < 0)
		return -errno;
	const int result = fd_write_all(baseline->contents, pending->data, pending->length);
	baseline->written += pending->length;
	pending->length = 0;
	return result;
}

static void add_record(struct buffer *bytes, const struct baseline_entry *entry)
{
	const struct record record = { entry->node.mode, entry->node.size, entry->kept_at,
				       entry->node.stamp, entry->in_copy };
	const char *link = entry->node.link ?: "";

	buffer_add(bytes, &record, sizeof(record));
	buffer_add(bytes, entry->path, strlen(entry->path) + 1);
	buffer_add(bytes, link, strlen(link) + 1);
}

int baseline_save(struct baseline *baseline, int dir, bool durably)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_CLOSE int fd = openat(dir, DRAFT_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	buffer_add_text(&bytes, HEADING);
	FOR_EACH(entry, &baseline->entries)
		if (entry->node.mode)
			add_record(&bytes, entry);
	add_record(&bytes, &(struct baseline_entry){ .path = "" });
	const int result = flush(baseline) ?: fd_write_all(fd, bytes.data, bytes.length);
	if (result < 0)
		return result;
	if (durably && (fsync(baseline->contents) < 0 || fsync(fd) < 0))
		return -errno;
	return renameat(dir, DRAFT_FILE, dir, ENTRIES_FILE) < 0 ? -errno : 0;
}

void baseline_done(struct baseline *baseline)
{
	FOR_EACH(entry, &baseline->entries) {
		free(entry->path);
		node_done(&entry->node);
	}
	free(baseline->entries.items);
	interner_done(&baseline->numbers);
	buffer_done(&baseline->pending);
	close_fd(&baseline->contents);
	*baseline = BASELINE_INIT;
}

int baseline_keep_bytes(struct baseline *baseline, const struct buffer *bytes, int64_t *ret_at)
{
	*ret_at = (int64_t)(baseline->written + baseline->pending.length);
	buffer_add(&baseline->pending, buffer_text(bytes), bytes->length);
	return baseline->pending.length < PENDING_BYTES ? 0 : flush(baseline);
}

int baseline_keep(struct baseline *baseline, struct transfer *transfer, const struct content *file,
		  int64_t *ret_at)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	*ret_at = NOT_KEPT;
	if (file->size >= CLONE_ALIGNMENT && !transfer->cannot_clone) {
		const int result = flush(baseline);
		const uint64_t at = roundup(baseline->written, CLONE_ALIGNMENT);

		if (result < 0)
			return result;
		if (content_clone(transfer, file->fd, baseline->contents, at)) {
			*ret_at = (int64_t)at;
			baseline->written = roundup(at + file->size, CLONE_ALIGNMENT);
			return 0;
		}
	}
	if (file->size > LARGEST_KEPT)
		return 0;
	const int result = content_read(file, &bytes);
	return result == 0 && bytes.length == file->size
		       ? baseline_keep_bytes(baseline, &bytes, ret_at)
		       : result;
}

int baseline_open(const struct baseline *baseline, const struct baseline_entry *entry, int real,
		  struct content *ret)
{
	struct stat status;

	ret->size = entry->node.size;
	if (entry->kept_at != NOT_KEPT) {
		ret->at = (uint64_t)entry->kept_at;
		ret->fd = fcntl(baseline->contents, F_DUPFD_CLOEXEC, 0);
		return ret->fd < 0 ? -errno : 0;
	}
	ret->at = 0;
	ret->fd = tree_open_file(real, entry->path, &status);
	if (ret->fd < 0)
		return tree_is_missing(ret->fd) ? -ESTALE : ret->fd;
	return stamp_equal(node_from_status(&status).stamp, entry->node.stamp) ? 0 : -ESTALE;
}
