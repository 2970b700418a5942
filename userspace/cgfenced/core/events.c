/* Events on their way to the log and to clients. */
#include "base/boot_time.h"
#include "cgfenced/api/connection.h"
#include "cgfenced/enforce/denials.h"

/* A follower that is further behind is dropped, and resumes from the log. */
#define FOLLOWER_BACKLOG_BYTES (1 << 20)

bool publish(struct daemon *daemon, json_t *event)
{
	json_auto_t *owned = event;
	AUTO_FREE char *line = event_log_append(&daemon->log, owned);

	if (line)
		monitor_notice(daemon->monitor, owned);
	if (daemon->log.failure)
		denials_flush_soon(daemon);
	for (struct connection *follower = TAILQ_FIRST(&daemon->connections), *next;
	     line && follower; follower = next) {
		next = TAILQ_NEXT(follower, link);
		if (follower->phase != PHASE_FOLLOWING || !event_matches(owned, &follower->filter))
			continue;
		if (follower->output.length > FOLLOWER_BACKLOG_BYTES) {
			connection_close(follower);
			continue;
		}
		buffer_add_text(&follower->output, line);
		connection_advance(follower);
	}
	return line;
}

enum log_quota_level sandbox_log_quota_level(const struct sandbox *sandbox)
{
	return log_quota_level(&sandbox_top(sandbox)->log_quota, sandbox->daemon->log.max_size,
			       boot_time_now());
}

bool sandbox_publish(struct sandbox *sandbox, json_t *event)
{
	struct daemon *daemon = sandbox->daemon;
	const uint64_t now = boot_time_now(), before = daemon->log.bytes_appended;
	json_auto_t *owned = event;

	while (sandbox->parent)
		sandbox = sandbox->parent;
	if (!log_quota_admits(&sandbox->log_quota, daemon->log.max_size, now, owned) ||
	    !publish(daemon, TAKE(owned)))
		return false;
	log_quota_charge(&sandbox->log_quota, daemon->log.max_size, now,
			 daemon->log.bytes_appended - before);
	if (!sandbox->told_of_log_quota && sandbox_log_quota_level(sandbox) != LOG_QUOTA_OPEN) {
		sandbox->told_of_log_quota = true;
		publish_health(daemon, sandbox, false,
			       "%s%s has filled its share of the event log. Most of its "
			       "further denials are only counted.",
			       sandbox->name ? "Sandbox " : "`require`", sandbox->name ?: "");
	}
	return true;
}

void replay_events(struct connection *connection)
{
	if (!replay_step(&connection->replay, &connection->daemon->log, &connection->filter,
			 &connection->output))
		return;
	replay_done(&connection->replay);
	connection->phase = connection->follow ? PHASE_FOLLOWING : PHASE_CLOSING;
	if (!connection->follow)
		connection_reply(connection, json_pack("{s:b}", "end", true), -1);
}
