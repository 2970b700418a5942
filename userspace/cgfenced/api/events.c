/* The `events` request: first the log, then for a follower each new event. */
#include <errno.h>

#include "base/text.h"
#include "cgfenced/api/handlers.h"
#include "cgfenced/report/denials.h"
#include "cgfenced/report/explainer.h"

/* A follower that is further behind is dropped, and resumes from the log. */
#define FOLLOWER_BACKLOG_BYTES (1 << 20)

/* From inside: its own events, or those of a child that it has started. */
static int confine_filter(struct call *call, const struct sandbox *own, struct event_filter *filter)
{
	filter->viewer = own->owner;
	filter->by_id = true;
	if (filter->sandbox && strlist_has(&own->children, filter->sandbox))
		return 0;
	if (filter->sandbox && !text_equal(filter->sandbox, own->name) &&
	    !text_equal(filter->sandbox, own->id))
		return fail(&call->error, -ENOENT, "from inside a sandbox, no other can be shown");
	free(filter->sandbox);
	filter->sandbox = xstrdup(own->id);
	return 0;
}

/* What was refused before the question belongs in the answer. */
static bool has_all_denials(struct call *call, uid_t viewer)
{
	if (!call->was_deferred) {
		denials_drain(call->daemon);
		FOR_EACH_SANDBOX(sandbox, call->daemon)
			if (call_may_see(call, sandbox))
				denials_flush(sandbox, false);
		call->awaited = call->daemon->denials_taken;
	}
	return explainers_have_caught_up(call->daemon, viewer, call->awaited);
}

int handle_events(struct call *call)
{
	struct connection *connection = call->connection;
	struct control_request *request = &call->request;
	const struct sandbox *own = sandbox_by_handle(call->daemon, connection->inside);

	if (connection->inside && !own)
		return fail(&call->error, -ENOENT, "the daemon has no record of this sandbox");
	if (!request->follow && !has_all_denials(call, own ? own->owner : connection->uid))
		return -EINPROGRESS;
	connection->filter = (struct event_filter){ .viewer = connection->uid,
						    .sandbox = TAKE(request->name),
						    .since = TAKE(request->since),
						    .after = request->after };
	if (own && confine_filter(call, own, &connection->filter) < 0)
		return -ENOENT;
	connection->follow = request->follow;
	connection->phase = PHASE_REPLAYING;
	replay_start(&connection->replay, &call->daemon->log, request->after,
		     connection->filter.since
			     ?: own ? own->started
				    : NULL);
	return json_object_set_new(call->reply, "seq", json_integer(call->daemon->log.seq));
}

void events_replay(struct connection *connection)
{
	if (!replay_step(&connection->replay, &connection->daemon->log, &connection->filter,
			 &connection->output))
		return;
	replay_done(&connection->replay);
	connection->phase = connection->follow ? PHASE_FOLLOWING : PHASE_CLOSING;
	if (!connection->follow)
		connection_reply(connection, json_pack("{s:b}", "end", true), -1);
}

void events_pass_on(struct daemon *daemon, const json_t *event, const char *line)
{
	for (struct connection *follower = TAILQ_FIRST(&daemon->server->connections), *next;
	     follower; follower = next) {
		next = TAILQ_NEXT(follower, link);
		if (follower->phase != PHASE_FOLLOWING || !event_matches(event, &follower->filter))
			continue;
		if (follower->output.length > FOLLOWER_BACKLOG_BYTES) {
			connection_close(follower);
			continue;
		}
		buffer_add_text(&follower->output, line);
		connection_advance(follower);
	}
}
