/* Has cgfence-gzip compress each rotated file of the log, one at a time. */
#include <errno.h>
#include <string.h>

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

/* Its exit status is an errno. */
static void on_ended(void *context, int status, UNUSED const char *how)
{
	struct monitor *monitor = context;
	struct compactor *compactor = &monitor->compactor;
	const int result =
		compression_end(monitor->host.log->folder, &compactor->compression, -abs(status));

	note_outcome(monitor, result);
	if (result == 0)
		compactor->seen_first = 0;
	compactor_look_for_work(monitor);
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
		const struct helper_options options = {
			HELPER_GZIP, .fds = { compression->plain, compression->draft },
			.context = monitor, .ended = on_ended
		};
		struct error ignored;

		result = helper_start(&compactor->helper, &options, &ignored);
		if (result < 0)
			compression_end(monitor->host.log->folder, compression, result);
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
