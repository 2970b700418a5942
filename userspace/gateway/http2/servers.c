#include "gateway/http2/servers.h"

#include <errno.h>

#include "base/deadline.h"
#include "gateway/http2/session.h"
#include "gateway/proxy/dial.h"
#include "gateway/tls/contexts.h"

struct shared_server {
	struct connection_task task;
	struct http2_session session;
};

static struct http2_session *session_of(const struct connection *part)
{
	return &((struct shared_server *)part->task)->session;
}

static void shared_server_free(struct connection *part, struct connection_task *task)
{
	http2_session_done(session_of(part));
	free(task);
}

static struct connection *find_server(const struct connection *whole)
{
	struct connection *part;

	TAILQ_FOREACH(part, &whole->parts, fellows)
		if (part->phase &&
		    (part->kind == PART_SPARE_SERVER || (part->kind == PART_SHARED_SERVER &&
							 http2_session_has_room(session_of(part)))))
			return part;
	return NULL;
}

static bool is_in_use(const struct http2_session *session)
{
	const struct http2_stream *stream;

	TAILQ_FOREACH(stream, &session->streams, siblings)
		if (stream->channel)
			return true;
	return false;
}

/* Of those that carry nothing, only the one that the next stream would take stays open. */
static bool carry_streams(struct connection *part)
{
	struct http2_session *session = session_of(part);
	const bool moved = http2_session_run(session, &part->server);

	if (is_in_use(session) || find_server(part->whole) == part)
		return moved;
	return connection_enter(part, NULL);
}

static int share(struct connection *stream, struct error *error)
{
	struct connection *part = connection_add_part(stream->whole, PART_SHARED_SERVER);
	struct shared_server *shared = xcalloc(1, sizeof(*shared));

	shared->task.free = shared_server_free;
	connection_set_task(part, &shared->task);
	SWAP(part->server, stream->server);
	if (http2_session_init(&shared->session, false, stream->sandbox->quota) < 0)
		return fail(error, -ENOMEM, "HTTP/2 could not be set up");
	connection_enter(part, carry_streams);
	http2_stream_attach(http2_stream_new(&shared->session), &stream->server);
	return 0;
}

/* Whether a connection is on its way that might serve this stream too. */
static bool may_share_soon(const struct connection *stream)
{
	const struct connection *part;

	if (stream->whole->server_speaks_http1 || connection_is_late(stream))
		return false;
	TAILQ_FOREACH(part, &stream->whole->parts, fellows)
		if (part->phase && (part->dial || (part->kind == PART_SHARED_SERVER &&
						   !session_of(part)->has_settings)))
			return true;
	return false;
}

int servers_reach(struct connection *stream, struct error *error)
{
	struct connection *found = stream->dial ? NULL : find_server(stream->whole);

	if (found && found->kind == PART_SHARED_SERVER) {
		http2_stream_attach(http2_stream_new(session_of(found)), &stream->server);
		return 0;
	}
	if (found) {
		SWAP(stream->server, found->server);
		stream->server_is_used = true;
		connection_enter(found, NULL);
		return 0;
	}
	if (!stream->dial && may_share_soon(stream))
		return -EAGAIN;
	const int result = dial_server(stream, DIAL_VERIFIED, error);

	if (result < 0)
		return result;
	stream->whole->server_speaks_http1 = !tls_chose_http2(stream->server.tls);
	return stream->whole->server_speaks_http1 ? 0 : share(stream, error);
}

/* A server that closes or speaks between requests is of no more use. */
static bool stand_by(struct connection *part)
{
	if (!channel_fill(&part->server) && !connection_is_late(part))
		return false;
	return connection_enter(part, NULL);
}

/* Spare servers count as streams, so they leave half of the limit to real ones. */
void servers_keep(struct connection *stream)
{
	const struct quota *quota = stream->sandbox->quota;
	const struct channel *server = &stream->server;

	if (!server->tls || server->in.length || server->out.length ||
	    quota->used[QUOTA_STREAMS] > quota_limit(quota, QUOTA_STREAMS) / 2)
		return;
	struct connection *part = connection_add_part(stream->whole, PART_SPARE_SERVER);

	SWAP(part->server, stream->server);
	connection_enter(part, stand_by);
	part->deadline = deadline_in(LIMIT_WEB_IDLE_SECONDS * 1000);
}
