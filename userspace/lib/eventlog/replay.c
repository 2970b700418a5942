#include "eventlog/replay.h"

#include <string.h>

/* A file's time is coarse, and the clock may have been corrected. */
#define CLOCK_SLACK_SECONDS 3600

static void open_file(struct replay *replay, const struct event_log *log, json_int_t first)
{
	replay->first = first;
	log_reader_open(&replay->reader, log->folder, first == log->first ? 0 : first);
	if (replay->after >= first)
		log_reader_skip_to(&replay->reader, replay->after);
}

static bool ends_before(const struct archive *archive, const char *since)
{
	char end[TIME_TEXT_BYTES];

	time_format(&(struct timespec){ .tv_sec = archive->modified + CLOCK_SLACK_SECONDS }, end);
	return since && strcmp(end, since) < 0;
}

/* Opens the oldest file, after the present one, that may hold something wanted. */
static void open_next(struct replay *replay, const struct event_log *log, const char *since)
{
	AUTO_ARCHIVES struct archives archives = { 0 };

	if (replay->after + 1 < log->first)
		archives_list(log->folder, &archives);
	for (size_t i = 0; i < archives.count; i++) {
		const struct archive *archive = &archives.items[i];
		const bool is_past =
			i + 1 < archives.count && archive[1].first <= replay->after + 1;

		if (archive->first > replay->first && archive->first < log->first && !is_past &&
		    !ends_before(archive, since)) {
			open_file(replay, log, archive->first);
			return;
		}
	}
	open_file(replay, log, log->first);
}

void replay_start(struct replay *replay, const struct event_log *log, json_int_t after,
		  const char *since)
{
	replay_done(replay);
	replay->after = after < log->seq ? after : log->seq;
	open_next(replay, log, since);
}

/* Parsing is the costly part, so it is done only for lines that may match. */
static bool line_matches(const char *line, size_t length, const struct event_filter *filter)
{
	if (filter->sandbox && !memmem(line, length, filter->sandbox, strlen(filter->sandbox)))
		return false;
	json_auto_t *event = json_loadb(line, length, 0, NULL);
	return event && event_matches(event, filter);
}

static void pick_lines(struct replay *replay, struct log_reader *reader, json_int_t newest,
		       const struct event_filter *filter, struct buffer *into)
{
	struct chain_seal seal;
	size_t length;

	for (const char *line; (line = log_reader_line(reader, &length));) {
		if (!chain_read_seal(line, length, &seal) || seal.link.seq <= replay->after ||
		    seal.link.seq > newest)
			continue;
		replay->after = seal.link.seq;
		if (!filter || line_matches(line, length, filter))
			buffer_add(into, line, length + 1);
	}
}

bool replay_step(struct replay *replay, const struct event_log *log,
		 const struct event_filter *filter, struct buffer *into)
{
	if (log_reader_fill(&replay->reader) > 0) {
		pick_lines(replay, &replay->reader, log->seq, filter, into);
		return false;
	}
	if (replay->first < log->first) {
		open_next(replay, log, NULL);
		return false;
	}
	pick_lines(replay, &(struct log_reader){ .text = log->unwritten }, log->seq, filter, into);
	/* The file could not be made, so it has to be looked for again. */
	if (!replay->reader.is_open)
		replay->first = log->first - 1;
	return true;
}

void replay_done(struct replay *replay)
{
	log_reader_done(&replay->reader);
	*replay = (struct replay){ 0 };
}
