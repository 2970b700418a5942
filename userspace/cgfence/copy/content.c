#include "cgfence/copy/content.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "cgfence/copy/tree.h"

#define CHUNK_BYTES ((uint64_t)1 << 16)
#define BYTES_PER_REPORT ((uint64_t)32 << 20)

int content_open(int root, const char *path, struct content *ret)
{
	struct stat status;
	const int fd = tree_open_file(root, path, &status);

	if (fd < 0)
		return fd;
	*ret = (struct content){ .fd = fd, .size = (uint64_t)status.st_size };
	return 0;
}

void content_done(struct content *content)
{
	close_fd(&content->fd);
}

void transfer_count(struct transfer *transfer, uint64_t bytes)
{
	transfer->bytes += bytes;
	if (transfer->report)
		transfer->report(transfer);
}

bool content_clone(struct transfer *transfer, int from, int to, uint64_t at)
{
	const struct file_clone_range range = { .src_fd = from, .dest_offset = at };

	if (transfer->cannot_clone)
		return false;
	if (ioctl(to, FICLONERANGE, &range) == 0)
		return true;
	transfer->cannot_clone = errno == EOPNOTSUPP || errno == ENOTTY;
	return false;
}

/* The first offset from `offset` on that may not be in a hole, or the size. */
static uint64_t next_data(const struct content *content, uint64_t offset)
{
	const off_t found = lseek(content->fd, (off_t)(content->at + offset), SEEK_DATA);

	if (found < 0)
		return errno == ENXIO ? content->size : offset;
	return MIN((uint64_t)found - content->at, content->size);
}

static ssize_t read_chunk(const struct content *content, uint64_t offset, uint64_t end, char *chunk)
{
	return pread(content->fd, chunk, MIN(CHUNK_BYTES, end - offset),
		     (off_t)(content->at + offset));
}

/* The kernel's own copy does not cross from one filesystem to another. */
static ssize_t copy_some(const struct content *from, int to, uint64_t offset, uint64_t end)
{
	off_t in = (off_t)offset, out = (off_t)offset;
	const ssize_t copied =
		copy_file_range(from->fd, &in, to, &out, MIN(end - offset, BYTES_PER_REPORT), 0);
	char chunk[CHUNK_BYTES];

	if (copied > 0)
		return copied;
	const ssize_t got = read_chunk(from, offset, end, chunk);
	return got > 0 ? pwrite(to, chunk, (size_t)got, (off_t)offset) : got;
}

int content_copy(struct transfer *transfer, const struct content *from, int to)
{
	uint64_t written = 0;

	if (content_clone(transfer, from->fd, to, 0)) {
		transfer_count(transfer, from->size);
		return 0;
	}
	for (uint64_t offset = 0;
	     offset < from->size && (offset = next_data(from, offset)) < from->size;) {
		const off_t hole = lseek(from->fd, (off_t)offset, SEEK_HOLE);
		const uint64_t end =
			hole > (off_t)offset ? MIN((uint64_t)hole, from->size) : from->size;

		while (offset < end) {
			const ssize_t copied = copy_some(from, to, offset, end);

			if (copied <= 0)
				return copied < 0 ? -errno : 0;
			written = offset += (uint64_t)copied;
			transfer_count(transfer, (uint64_t)copied);
		}
	}
	return written < from->size && ftruncate(to, (off_t)from->size) < 0 ? -errno : 0;
}

int content_copy_to(struct transfer *transfer, const struct content *from, int dir,
		    const char *path)
{
	AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	const int result = fd < 0 ? -errno : content_copy(transfer, from, fd);

	return result < 0 ? result : TAKE_FD(fd);
}

int content_read(const struct content *content, struct buffer *into)
{
	char chunk[CHUNK_BYTES];

	for (into->length = 0; into->length < content->size;) {
		const ssize_t got = read_chunk(content, into->length, content->size, chunk);

		if (got <= 0)
			return got < 0 ? -errno : 0;
		buffer_add(into, chunk, (size_t)got);
	}
	return 0;
}

int content_equal(const struct content *a, const struct content *b)
{
	char chunk_a[CHUNK_BYTES], chunk_b[CHUNK_BYTES];

	if (a->size != b->size)
		return 0;
	for (uint64_t offset = 0; offset < a->size;) {
		const ssize_t got_a = read_chunk(a, offset, a->size, chunk_a);
		const ssize_t got_b = read_chunk(b, offset, b->size, chunk_b);

		if (got_a < 0 || got_b < 0)
			return -errno;
		if (got_a == 0 || got_a != got_b || memcmp(chunk_a, chunk_b, (size_t)got_a) != 0)
			return 0;
		offset += (uint64_t)got_a;
		if (offset < a->size) {
			const uint64_t in_a = next_data(a, offset), in_b = next_data(b, offset);

			offset = MIN(in_a, in_b);
		}
	}
	return 1;
}
