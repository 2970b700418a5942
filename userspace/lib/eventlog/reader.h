/* Reads the lines of one file of the log, plain or compressed, a stretch at a time. */
#pragma once

#include <zlib.h>

#include "base/buffer.h"
#include "eventlog/archives.h"

/* All zeroes is closed, and reads as empty. */
struct log_reader {
	bool is_open;
	int fd;
	off_t offset;
	gzFile compressed; /* or NULL; it owns `fd` */
	struct buffer text;
	size_t taken; /* of that */
};

#define AUTO_LOG_READER AUTO(log_reader_done)

/* Opens the archive that starts with `first`, or for 0 the file being written. */
int log_reader_open(struct log_reader *reader, const char *folder, json_int_t first);
/* Skips most of what is not after `seq`, if the file allows it. The first line may be a part. */
void log_reader_skip_to(struct log_reader *reader, json_int_t seq);
/* Reads the next stretch. Returns its size, 0 at the end, or -EBADMSG for damaged compression. */
ssize_t log_reader_fill(struct log_reader *reader);
/* The next whole line of those read, or NULL. `ret_length` leaves out its newline. */
const char *log_reader_line(struct log_reader *reader, size_t *ret_length);
/* Makes a whole line of what the file ends with, unless that is a newline. */
bool log_reader_end_line(struct log_reader *reader);
/* The `seq` of a plain file's first line, or 0. */
json_int_t log_file_first_seq(int fd);
void log_reader_done(struct log_reader *reader);
