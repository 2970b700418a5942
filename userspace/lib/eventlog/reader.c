#include "eventlog/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "eventlog/chain.h"

#define STRETCH_BYTES (1 << 16)
#define SAMPLE_BYTES 4096

int log_reader_open(struct log_reader *reader, const char *folder, json_int_t first)
{
	AUTO_FREE char *plain =
		first ? archive_path(folder, first, false) : xasprintf("%s/" LOG_FILE_NAME, folder);

	log_reader_done(reader);
	reader->fd = open(plain, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (reader->fd < 0 && errno == ENOENT && first) {
		AUTO_FREE char *compressed = archive_path(folder, first, true);

		reader->fd = open(compressed, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (reader->fd >= 0 && !(reader->compressed = gzdopen(reader->fd, "rb")))
			abort();
	}
	reader->is_open = reader->fd >= 0;
	return reader->is_open ? 0 : -errno;
}

/* The `seq` of the first line that starts after `offset`, or of the file's first; 0 if none. */
static json_int_t seq_near(int fd, off_t offset)
{
	char sample[SAMPLE_BYTES + 1] = { 0 };

	for (const char *newline = NULL; offset && !newline;) {
		const ssize_t got = pread(fd, sample, SAMPLE_BYTES, offset);

		if (got <= 0)
			return 0;
		newline = memchr(sample, '\n', (size_t)got);
		offset += newline ? newline + 1 - sample : got;
	}
	const ssize_t got = pread(fd, sample, SAMPLE_BYTES, offset);
	sample[got > 0 ? got : 0] = '\0';
	return event_line_seq(sample);
}

json_int_t log_file_first_seq(int fd)
{
	return seq_near(fd, 0);
}

void log_reader_skip_to(struct log_reader *reader, json_int_t seq)
{
	if (!reader->is_open || reader->compressed)
		return;
	for (off_t high = lseek(reader->fd, 0, SEEK_END); high - reader->offset > SAMPLE_BYTES;) {
		const off_t middle = reader->offset + (high - reader->offset) / 2;
		const json_int_t found = seq_near(reader->fd, middle);

		if (found && found <= seq)
			reader->offset = middle;
		else
			high = middle;
	}
}

static ssize_t read_stretch(struct log_reader *reader, char stretch[static STRETCH_BYTES])
{
	int status = Z_OK;

	if (!reader->compressed) {
		const ssize_t got = pread(reader->fd, stretch, STRETCH_BYTES, reader->offset);

		return got < 0 ? -errno : got;
	}
	const int got = gzread(reader->compressed, stretch, STRETCH_BYTES);
	gzerror(reader->compressed, &status);
	return got > 0 ? got : status == Z_OK ? 0 : -EBADMSG;
}

ssize_t log_reader_fill(struct log_reader *reader)
{
	char stretch[STRETCH_BYTES];
	const ssize_t got = reader->is_open ? read_stretch(reader, stretch) : 0;

	buffer_drop_front(&reader->text, reader->taken);
	reader->taken = 0;
	if (got > 0) {
		reader->offset += got;
		buffer_add(&reader->text, stretch, (size_t)got);
	}
	return got;
}

const char *log_reader_line(struct log_reader *reader, size_t *ret_length)
{
	const char *line = buffer_text(&reader->text) + reader->taken;
	const char *newline = memchr(line, '\n', reader->text.length - reader->taken);

	if (!newline)
		return NULL;
	*ret_length = (size_t)(newline - line);
	reader->taken += *ret_length + 1;
	return line;
}

bool log_reader_end_line(struct log_reader *reader)
{
	if (reader->taken == reader->text.length)
		return false;
	buffer_add_byte(&reader->text, '\n');
	return true;
}

void log_reader_done(struct log_reader *reader)
{
	if (reader->compressed)
		gzclose(reader->compressed);
	else if (reader->is_open)
		close(reader->fd);
	buffer_done(&reader->text);
	*reader = (struct log_reader){ 0 };
}
