/* How far a sink has come, kept across restarts, and what it has missed on the way. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "monitor/daemon.h"
#include "monitor/sink.h"

#define POSITION_FORMAT 1
/* An announcement is an event too, and may be the next that is missed. */
#define ANNOUNCE_EVERY_MS 60000

/* Always of one length, so that a single write replaces it, even on a full disk. */
static ssize_t save(const struct sink_state *sink)
{
	AUTO_FREE char *text = xasprintf("{\"v\":%d,\"done\":%19lld,\"unannounced\":%19lld}\n",
					 POSITION_FORMAT, sink->done, sink->unannounced);

	return pwrite(sink->position_file, text, strlen(text), 0);
}

/* A damaged file may be longer. */
static int save_afresh(const struct sink_state *sink)
{
	const ssize_t length = save(sink);

	return length < 0 || ftruncate(sink->position_file, length) < 0 ? -errno : 0;
}

int64_t position_announce(struct sink_state *sink)
{
	const json_int_t missed = sink->unannounced;

	if (!missed || deadline_left(sink->announcement))
		return missed ? sink->announcement : DEADLINE_NEVER;
	AUTO_FREE char *refusal = TAKE(sink->refusal);
	order_health(
		false, json_pack("{s:s,s:I,s:i}", "sink", sink->name, "missed", missed, "owner", 0),
		"Sink %s has missed %lld event%s, which the log no longer held or the "
		"collector refused%s%s.",
		sink->name, missed, missed == 1 ? "" : "s", refusal ? "; " : "", refusal ?: "");
	sink->unannounced = 0;
	save(sink);
	sink->announcement = deadline_in(ANNOUNCE_EVERY_MS);
	return DEADLINE_NEVER;
}

void position_advance(struct sink_state *sink, json_int_t through, json_int_t handled)
{
	const json_int_t missed = through - sink->done - handled;

	sink->missed += (uint64_t)missed;
	sink->unannounced += missed;
	sink->done = through;
	save(sink);
	position_announce(sink);
}

/* Returns the position as it was saved. */
static json_int_t load(struct sink_state *sink, const struct message *message, json_int_t newest)
{
	const json_int_t oldest = json_get_integer(message->json, "oldest");
	json_auto_t *saved = json_loads(buffer_text(&message->bytes), 0, NULL);
	json_int_t format, done, unannounced;

	if (json_is_true(json_object_get(message->json, "is_new")) &&
	    !json_is_true(json_object_get(message->json, "backfill")))
		return newest;
	/* When in doubt, all is sent again. */
	if (json_unpack(saved, "{s:I,s:I,s:I}", "v", &format, "done", &done, "unannounced",
			&unannounced) < 0 ||
	    format != POSITION_FORMAT || done < 0 || unannounced < 0)
		return oldest ? oldest - 1 : newest;
	sink->unannounced = unannounced;
	return done;
}

void position_open(struct sink_state *sink, struct message *message, json_int_t newest)
{
	const json_int_t saved = load(sink, message, newest);

	sink->done = saved < newest ? saved : newest;
	sink->position_file = message->fd_count ? TAKE_FD(message->fds[0]) : -1;
	const int result = sink->position_file < 0 ? -(int)json_get_integer(message->json, "errno")
						   : save_afresh(sink);
	if (result < 0)
		order_health(false, json_pack("{s:s}", "sink", sink->name),
			     "Cannot write %s: %s. After a restart, sink %s may skip events.",
			     json_get_text(message->json, "path"), strerror(-result), sink->name);
	if (saved > newest)
		order_health(
			false, json_pack("{s:s}", "sink", sink->name),
			"Sink %s has had event %lld, but the log ends at %lld: a power cut or a "
			"person took its end. Those numbers are used again.",
			sink->name, saved, newest);
}
