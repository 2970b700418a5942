#include "cgfence/run/async_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/file.h"

#define LARGEST_TEXT 65536

struct ends {
	int from, to;
};

static void *copy_until_closed(void *argument)
{
	AUTO_FREE struct ends *ends = argument;
	AUTO_FREE char *text = xcalloc(1, LARGEST_TEXT);

	for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(ends->from, text, LARGEST_TEXT))) > 0;)
		fd_write_all(ends->to, text, (size_t)got);
	close(ends->from);
	return NULL;
}

static bool start(struct async_writer *async_writer)
{
	int pair[2];

	/* Packets keep each text in one write. */
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return false;
	struct ends *ends = xcalloc(1, sizeof(*ends));
	*ends = (struct ends){ pair[0], async_writer->target };
	if (pthread_create(&async_writer->thread, NULL, copy_until_closed, ends) != 0) {
		free(ends);
		close(pair[0]);
		close(pair[1]);
		return false;
	}
	async_writer->queue = pair[1];
	return true;
}

bool async_writer_write(struct async_writer *async_writer, const char *text)
{
	const size_t length = strlen(text);

	if (length == 0)
		return true;
	return length <= LARGEST_TEXT && (async_writer->queue >= 0 || start(async_writer)) &&
	       send(async_writer->queue, text, length, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

void async_writer_finish(struct async_writer *async_writer, int timeout_ms)
{
	const int64_t deadline = deadline_in(timeout_ms);
	const struct timespec until = { deadline / 1000, deadline % 1000 * 1000000 };

	if (async_writer->queue < 0)
		return;
	shutdown(async_writer->queue, SHUT_WR);
	close_fd(&async_writer->queue);
	if (pthread_clockjoin_np(async_writer->thread, NULL, CLOCK_MONOTONIC, &until) != 0)
		pthread_detach(async_writer->thread);
}
