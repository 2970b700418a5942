/* How far a sink has come, kept across restarts, and what it has missed on the way. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cgfenced/monitor/parts.h"

#define POSITION_FORMAT 1
#define POSITION_BYTES_MAX 4096
/* An announcement is an event too, and may be the next that is missed. */
#define ANNOUNCE_EVERY_US (60 * 1000000ULL)

/* Always of one length, so that a single write replaces it, even on a full disk. */
static ssize_t save(const struct sink *sink)
{
	AUTO_FREE char *text = xasprintf("{\"v\":%d,\"done\":%19lld,\"unannounced\":%19lld}\n",
					 POSITION_FORMAT, sink->done, sink->unannounced);

	return pwrite(sink->position_file, text, strlen(text), 0);
}

/* A damaged file may be longer. */
static int save_afresh(const struct sink *sink)
{
	const ssize_t length = save(sink);

	return length < 0 || ftruncate(sink->position_file, length) < 0 ? -errno : 0;
}

static void announce(struct sink *sink);

static int on_announcement(sd_event_source *source, uint64_t now, void *sink)
{
	(void)source, (void)now;
	announce(sink);
	return 0;
}

static void announce(struct sink *sink)
{
	const json_int_t missed = sink->unannounced;

	if (!missed || timer_is_set(sink->announcement))
		return;
	monitor_say(sink->monitor, false,
		    json_pack("{s:s,s:I}", "sink", sink->name, "missed", missed),
		    "Sink %s has missed %lld event%s, which the log no longer held or the "
		    "collector refused.",
		    sink->name, missed, missed == 1 ? "" : "s");
	sink->unannounced = 0;
	save(sink);
	timer_set(&sink->announcement, ANNOUNCE_EVERY_US, on_announcement, sink);
}

void position_advance(struct sink *sink, json_int_t through, json_int_t handled)
{
	const json_int_t missed = through - sink->done - handled;

	sink->missed += (uint64_t)missed;
	sink->unannounced += missed;
	sink->done = through;
	save(sink);
	announce(sink);
}

/* Returns the position as it was saved. */
static json_int_t load(struct sink *sink, const char *path)
{
	const struct event_log *log = sink->monitor->host.log;
	const json_int_t oldest = event_log_oldest_seq(log);
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = file_read(AT_FDCWD, path, POSITION_BYTES_MAX, &text);
	json_auto_t *saved = json_loads(buffer_text(&text), 0, NULL);
	json_int_t format, done, unannounced;

	if (result == -ENOENT && !json_is_true(json_object_get(sink->settings, "backfill")))
		return log->seq;
	/* When in doubt, all is sent again. */
	if (json_unpack(saved, "{s:I,s:I,s:I}", "v", &format, "done", &done, "unannounced",
			&unannounced) < 0 ||
	    format != POSITION_FORMAT || done < 0 || unannounced < 0)
		return oldest ? oldest - 1 : log->seq;
	sink->unannounced = unannounced;
	return done;
}

void position_open(struct sink *sink)
{
	struct monitor *monitor = sink->monitor;
	AUTO_FREE char *path = xasprintf("%s/%s.json", monitor->host.state_folder, sink->name);
	const json_int_t saved = load(sink, path), newest = monitor->host.log->seq;

	sink->done = saved < newest ? saved : newest;
	folder_make(monitor->host.state_folder, 0700);
	sink->position_file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	const int result = sink->position_file < 0 ? -errno : save_afresh(sink);
	if (result < 0)
		monitor_say(monitor, false, json_pack("{s:s}", "sink", sink->name),
			    "Cannot write %s: %s. After a restart, sink %s may skip events.", path,
			    strerror(-result), sink->name);
	if (saved > newest)
		monitor_say(
			monitor, false, json_pack("{s:s}", "sink", sink->name),
			"Sink %s has had event %lld, but the log ends at %lld: a power cut or a "
			"person took its end. Those numbers are used again.",
			sink->name, saved, newest);
	announce(sink);
}
