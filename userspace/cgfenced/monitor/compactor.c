/* Has cgfence-gzip compress each rotated file of the log, one at a time. */
#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#include "cgfenced/monitor/parts.h"

/* After a failure, the next rotation brings the next try. */
static void note_outcome(struct monitor *monitor, int result)
{
	const bool had_failed = monitor->compactor.has_failed;

	monitor->compactor.has_failed = result < 0;
	if (result < 0 && !had_failed)
		monitor_say(monitor, false, NULL,
			    "Cannot compress a rotated file in %s: %s. It is kept as it is.",
			    monitor->host.log->folder, strerror(-result));
	if (result == 0 && had_failed)
		monitor_say(monitor, true, NULL, "The event log is being compressed again.");
}

static int on_end(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct monitor *monitor = context;
	struct compactor *compactor = &monitor->compactor;
	const int status = helper_stop(&compactor->helper);
	const int result = compression_end(monitor->host.log->folder, &compactor->compression,
					   WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR);

	(void)source, (void)fd, (void)events;
	note_outcome(monitor, result);
	if (result == 0)
		compactor->seen_first = 0;
	compactor_look_for_work(monitor);
	return 0;
}

void compactor_look_for_work(struct monitor *monitor)
{
	struct compactor *compactor = &monitor->compactor;
	struct compression *compression = &compactor->compression;

	if (compactor->helper.pid || compactor->seen_first == monitor->host.log->first)
		return;
	compactor->seen_first = monitor->host.log->first;
	int result = compression_begin(monitor->host.log->folder, compression);
	if (result == -ENOENT)
		return;
	if (result == 0) {
		const struct helper_plan plan = { GZIP_PROGRAM, .program = monitor->gzip_program,
						  .fds = { compression->plain, compression->draft },
						  .drops_root = monitor->host.drops_root };

		result = helper_start(&compactor->helper, &plan)
				 ?: helper_watch(&compactor->helper, monitor->host.loop, on_end,
						 monitor);
		if (result < 0) {
			helper_stop(&compactor->helper);
			compression_end(monitor->host.log->folder, compression, result);
		}
	}
	if (result < 0)
		note_outcome(monitor, result);
}

void compactor_stop(struct monitor *monitor)
{
	if (!monitor->compactor.helper.pid)
		return;
	helper_stop(&monitor->compactor.helper);
	compression_end(monitor->host.log->folder, &monitor->compactor.compression, -ECANCELED);
}
