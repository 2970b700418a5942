/* Events on their way to the log and to clients. */
#include "daemon/connection.h"
#include "daemon/denials.h"

/* A follower that is further behind is dropped, and resumes from the log. */
#define FOLLOWER_BACKLOG_BYTES (1 << 20)

bool publish(struct daemon *daemon, json_t *event)
{
	json_auto_t *owned = event;
	AUTO_FREE char *line = event_log_append(&daemon->log, owned);

	if (line)
		monitor_notice(daemon->monitor, owned);
	if (daemon->log.failure)
		denials_settle_soon(daemon);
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
