#include "events/replay.h"

#include <string.h>
#include <unistd.h>

#include "cgfence/limits.h"

#define STRETCH_BYTES (1 << 16)
#define SAMPLE_BYTES 4096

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

/* An offset before the first event past `after`. It may be in mid-line, which then does not parse.
 */
static off_t skip_to(int fd, json_int_t after)
{
	off_t low = 0, high = lseek(fd, 0, SEEK_END);

	while (high - low > SAMPLE_BYTES) {
		const off_t middle = low + (high - low) / 2;
		const json_int_t seq = seq_near(fd, middle);

		if (seq && seq <= after)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static void open_generation(struct replay *replay, const struct event_log *log, uint64_t generation)
{
	replay_done(replay);
	replay->generation = generation;
	replay->fd = event_log_open_file(log, log->generation - generation);
}

void replay_start(struct replay *replay, const struct event_log *log, json_int_t after)
{
	for (uint64_t age = 0; age < LIMIT_LOG_FILES; age++) {
		open_generation(replay, log, log->generation - age);
		const json_int_t first = seq_near(replay->fd, 0);

		if (first && first <= after + 1)
			break;
	}
	replay->offset = replay->fd < 0 ? 0 : skip_to(replay->fd, after);
}

/* Returns how many bytes were whole lines. */
static size_t pick_lines(const struct buffer *text, const struct event_filter *filter,
			 struct buffer *into)
{
	const char *line = buffer_text(text), *const end = line + text->length;

	for (const char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
	     line = newline + 1) {
		const size_t length = (size_t)(newline - line) + 1;

		/* Parsing is the costly part, so it is done only for lines that may match. */
		if (event_line_seq(line) <= filter->after ||
		    (filter->sandbox &&
		     !memmem(line, length, filter->sandbox, strlen(filter->sandbox))))
			continue;
		json_auto_t *event = json_loadb(line, length, 0, NULL);
		if (event && event_matches(event, filter))
			buffer_add(into, line, length);
	}
	return (size_t)(line - buffer_text(text));
}

bool replay_step(struct replay *replay, const struct event_log *log,
		 const struct event_filter *filter, struct buffer *into)
{
	char stretch[STRETCH_BYTES];
	const ssize_t got =
		replay->fd < 0 ? 0 : pread(replay->fd, stretch, sizeof(stretch), replay->offset);

	if (got > 0) {
		replay->offset += got;
		buffer_add(&replay->partial, stretch, (size_t)got);
		buffer_drop_front(&replay->partial, pick_lines(&replay->partial, filter, into));
		return false;
	}
	if (replay->generation < log->generation) {
		open_generation(replay, log, replay->generation + 1);
		return false;
	}
	pick_lines(&log->unwritten, filter, into);
	return true;
}

void replay_done(struct replay *replay)
{
	close_fd(&replay->fd);
	buffer_done(&replay->partial);
	*replay = REPLAY_INIT;
}
