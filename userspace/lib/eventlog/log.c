#include "eventlog/log.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cgfence/limits.h"
#include "eventlog/reader.h"

#define BACKED_UP_BYTES (1 << 20)
#define UNWRITTEN_BYTES_MAX (4 << 20)
/* A file is rotated when it has this share of the whole. */
#define FILES_PER_LOG 16

static off_t file_size_limit(const struct event_log *log)
{
	return MIN(log->max_size / FILES_PER_LOG, LIMIT_LOG_FILE_BYTES);
}

/* Leaves room for the file being written, and for the draft of one being compressed. */
static void prune(const struct event_log *log)
{
	const off_t newest = MAX(file_size_limit(log), log->size + (off_t)log->unwritten.length);

	archives_prune(log->folder, log->max_size - newest - file_size_limit(log));
}

void event_log_set_max_size(struct event_log *log, off_t max_size)
{
	log->max_size = max_size;
	prune(log);
}

/* A torn line keeps its number, but the chain goes round it. */
static void take_up_lines(struct event_log *log, struct log_reader *reader)
{
	struct chain_seal seal;
	size_t length;

	while (log_reader_fill(reader) > 0 || log_reader_end_line(reader))
		for (const char *line; (line = log_reader_line(reader, &length));) {
			log->seq = MAX(log->seq, event_line_seq(line));
			if (chain_read_seal(line, length, &seal))
				log->written = seal.link;
		}
}

static void take_up_file(struct event_log *log, json_int_t first)
{
	AUTO_LOG_READER struct log_reader reader = { 0 };

	log_reader_open(&reader, log->folder, first);
	log_reader_skip_to(&reader, INT64_MAX);
	take_up_lines(log, &reader);
	if (!log->written.seq && log_reader_open(&reader, log->folder, first) == 0)
		take_up_lines(log, &reader);
}

static void take_up_chain(struct event_log *log)
{
	AUTO_ARCHIVES struct archives archives = { 0 };

	archives_list(log->folder, &archives);
	const json_int_t newest_archive =
		archives.count ? archives.items[archives.count - 1].first : 0;
	take_up_file(log, 0);
	for (size_t i = archives.count; i-- > 0 && !log->written.seq;)
		take_up_file(log, archives.items[i].first);
	memcpy(log->hash, log->written.hash, sizeof(log->hash));
	log->seq = MAX(log->seq, newest_archive);
	log->first = MAX(log_file_first_seq(log->fd) ?: log->written.seq + 1, newest_archive + 1);
}

static int open_newest(struct event_log *log)
{
	const int flags = O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
	AUTO_CLOSE int fd = folder_make(log->folder, 0750) < 0 ? -1 : open(log->path, flags, 0600);
	char last = '\n';

	if (fd < 0)
		return -errno;
	SWAP(log->fd, fd);
	log->size = lseek(log->fd, 0, SEEK_END);
	/* A line torn by a crash must not take the next one with it. */
	if (log->size > 0 && pread(log->fd, &last, 1, log->size - 1) == 1 && last != '\n') {
		AUTO_FREE char *waiting = buffer_take(&log->unwritten);

		buffer_printf(&log->unwritten, "\n%s", waiting);
	}
	return 0;
}

int event_log_open(struct event_log *log, const char *folder, off_t max_size, struct error *error)
{
	*log = (struct event_log){ .folder = xstrdup(folder),
				   .path = xasprintf("%s/" LOG_FILE_NAME, folder),
				   .fd = -1,
				   .written = { .hash = CHAIN_ORIGIN } };
	const int result = open_newest(log);
	if (result < 0)
		return fail(error, result, "cannot open the event log %s: %s", log->path,
			    strerror(-result));
	take_up_chain(log);
	event_log_set_max_size(log, max_size);
	event_log_flush(log);
	return 0;
}

static int start_file(struct event_log *log)
{
	close_fd(&log->fd);
	log->size = 0;
	log->first = MAX(log->written.seq, log->first) + 1;
	prune(log);
	return open_newest(log);
}

static int make_room(struct event_log *log)
{
	struct stat status;

	if (log->fd < 0)
		return open_newest(log);
	if (fstat(log->fd, &status) < 0)
		return -errno;
	/* Somebody has removed, replaced or emptied it. Readers must start again, too. */
	if (!status.st_nlink || status.st_size < log->size)
		return start_file(log);
	log->size = status.st_size;
	if (!log->size || log->unwritten.data[0] == '\n' ||
	    log->size + (off_t)log->unwritten.length <= file_size_limit(log))
		return 0;
	AUTO_FREE char *archive = archive_path(log->folder, log->first, false);
	return rename(log->path, archive) < 0 && errno != ENOENT ? -errno : start_file(log);
}

void event_log_flush(struct event_log *log)
{
	if (!log->unwritten.length)
		return;
	log->failure = make_room(log);
	if (log->failure)
		return;
	log->failure = fd_write_all(log->fd, log->unwritten.data, log->unwritten.length);
	if (log->failure) {
		if (ftruncate(log->fd, log->size) < 0)
			log->failure = -errno;
		return;
	}
	log->size += (off_t)log->unwritten.length;
	buffer_done(&log->unwritten);
	if (memcmp(log->written.hash, log->hash, sizeof(log->hash)) != 0)
		log->written.seq = log->seq;
	memcpy(log->written.hash, log->hash, sizeof(log->hash));
}

bool event_log_is_backed_up(const struct event_log *log)
{
	return log->unwritten.length > BACKED_UP_BYTES;
}

char *event_log_append(struct event_log *log, json_t *event)
{
	if (log->unwritten.length > UNWRITTEN_BYTES_MAX)
		return NULL;
	json_object_set_new(event, "seq", json_integer(++log->seq));
	struct buffer line = { .data = json_to_line(event) };
	line.length = strlen(line.data);
	chain_extend(&line, log->hash, SHA256);
	buffer_add(&log->unwritten, line.data, line.length);
	log->bytes_appended += line.length;
	if (!log->failure)
		event_log_flush(log);
	return buffer_take(&line);
}

json_int_t event_log_oldest_seq(const struct event_log *log)
{
	AUTO_ARCHIVES struct archives archives = { 0 };

	if (archives_list(log->folder, &archives) < 0)
		return 0;
	return archives.count ? archives.items[0].first : log_file_first_seq(log->fd);
}

void event_log_close(struct event_log *log)
{
	event_log_flush(log);
	close_fd(&log->fd);
	buffer_done(&log->unwritten);
	free(TAKE(log->folder));
	free(TAKE(log->path));
}
