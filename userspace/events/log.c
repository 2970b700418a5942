#include "events/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cgfence/limits.h"
#include "util/file.h"
#include "util/text.h"

#define BACKED_UP_BYTES (1 << 20)
#define UNWRITTEN_BYTES_MAX (4 << 20)
#define TAIL_BYTES (1 << 16)

json_int_t event_line_seq(const char *line)
{
	const char *rest = text_after(line, "{\"v\":");

	rest = rest ? text_after(rest + strspn(rest, "0123456789"), ",\"seq\":") : NULL;
	return rest && rest[strspn(rest, "0123456789")] == ',' ? strtoll(rest, NULL, 10) : 0;
}

static char *path_at(const struct event_log *log, uint64_t age)
{
	return age ? xasprintf("%s.%u", log->path, (unsigned int)age) : xstrdup(log->path);
}

int event_log_open_file(const struct event_log *log, uint64_t age)
{
	AUTO_FREE char *path = path_at(log, age);
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* Looks further and further back, since one line can be long. */
static json_int_t newest_seq(int fd)
{
	const off_t size = lseek(fd, 0, SEEK_END);
	json_int_t newest = 0;

	for (off_t length = TAIL_BYTES, from = size; from > 0 && !newest; length *= 4) {
		AUTO_BUFFER struct buffer tail = { 0 };

		from = size > length ? size - length : 0;
		if (lseek(fd, from, SEEK_SET) < 0 || fd_read_all(fd, SIZE_MAX, &tail) < 0)
			break;
		for (const char *line = tail.data, *end = line + tail.length; line;
		     line = memchr(line, '\n', (size_t)(end - line))) {
			line += *line == '\n';
			if (event_line_seq(line) > newest)
				newest = event_line_seq(line);
		}
	}
	return newest;
}

static int open_newest(struct event_log *log)
{
	const int fd = open(log->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd < 0)
		return -errno;
	close_fd(&log->fd);
	log->fd = fd;
	log->size = lseek(fd, 0, SEEK_END);
	return 0;
}

int event_log_open(struct event_log *log, const char *folder, off_t rotate_at, struct error *error)
{
	char last = '\n';

	*log = (struct event_log){ .path = xasprintf("%s/events.jsonl", folder),
				   .fd = -1,
				   .rotate_at = rotate_at,
				   .generation = LIMIT_LOG_FILES };
	const int result = folder_make(folder, 0750) ?: open_newest(log);
	if (result < 0)
		return fail(error, result, "cannot open the event log %s: %s", log->path,
			    strerror(-result));
	for (uint64_t age = 0; age < LIMIT_LOG_FILES && !log->seq; age++) {
		AUTO_CLOSE int fd = event_log_open_file(log, age);

		log->seq = fd < 0 ? 0 : newest_seq(fd);
	}
	/* A line torn by a crash must not take the next one with it. */
	if (log->size > 0 && pread(log->fd, &last, 1, log->size - 1) == 1 && last != '\n')
		buffer_add_byte(&log->unwritten, '\n');
	event_log_flush(log);
	return 0;
}

static int rotate(struct event_log *log)
{
	/* After a failure further down, the files have been moved already. */
	if (access(log->path, F_OK) == 0) {
		for (uint64_t age = LIMIT_LOG_FILES - 1; age > 0; age--) {
			AUTO_FREE char *newer = path_at(log, age - 1);
			AUTO_FREE char *older = path_at(log, age);

			if (rename(newer, older) < 0 && errno != ENOENT)
				return -errno;
		}
		log->generation++;
	}
	return open_newest(log);
}

void event_log_flush(struct event_log *log)
{
	if (!log->unwritten.length)
		return;
	log->failure = log->size >= log->rotate_at ? rotate(log) : 0;
	if (log->failure)
		return;
	const off_t size = lseek(log->fd, 0, SEEK_END);
	log->failure = fd_write_all(log->fd, log->unwritten.data, log->unwritten.length);
	if (log->failure) {
		if (ftruncate(log->fd, size) < 0)
			log->failure = -errno;
		return;
	}
	log->size = size + (off_t)log->unwritten.length;
	buffer_done(&log->unwritten);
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
	char *line = json_to_line(event);
	buffer_add_text(&log->unwritten, line);
	if (!log->failure)
		event_log_flush(log);
	return line;
}

void event_log_close(struct event_log *log)
{
	event_log_flush(log);
	close_fd(&log->fd);
	buffer_done(&log->unwritten);
	free(TAKE(log->path));
}
