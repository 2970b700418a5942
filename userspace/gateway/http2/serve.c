#include "gateway/http2/serve.h"

#include "base/deadline.h"
#include "gateway/http/transaction.h"
#include "gateway/http2/session.h"
#include "gateway/proxy/accept.h"

struct serving {
	struct connection_task task;
	struct http2_session session;
	bool is_leaving;
};

static void serving_free(UNUSED struct connection *connection, struct connection_task *task)
{
	struct serving *serving = (struct serving *)task;

	http2_session_done(&serving->session);
	free(serving);
}

static void admit(struct connection *connection, struct http2_stream *stream)
{
	AUTO_FREE char *limit = limit_met(connection->sandbox->quota, QUOTA_STREAMS);

	connection->is_kept = true;
	if (limit) {
		free(report_refusal(connection, "http", NULL,
				    "too many HTTP/2 streams are open: the limit is %s", limit));
		http2_stream_reset(stream, NGHTTP2_REFUSED_STREAM);
		return;
	}
	struct connection *part = connection_add_part(connection, PART_STREAM);

	http2_stream_attach(stream, &part->client);
	transaction_begin(part);
}

/* The streams that have begun run to their end, and the client takes later ones elsewhere. */
static void take_leave(struct serving *serving)
{
	nghttp2_session *library = serving->session.library;

	serving->is_leaving = true;
	nghttp2_submit_goaway(library, 0, nghttp2_session_get_last_proc_stream_id(library),
			      NGHTTP2_NO_ERROR, NULL, 0);
}

static bool serve(struct connection *connection)
{
	struct serving *serving = (struct serving *)connection->task;
	struct http2_session *session = &serving->session;

	if (serving->is_leaving && connection_is_late(connection))
		return connection_enter(connection, NULL);
	/* Before any more is read, so that a draining gateway judges nothing new. */
	if (!serving->is_leaving &&
	    (connection_is_late(connection) ||
	     (connection->is_kept && connection->sandbox->gateway->is_draining))) {
		take_leave(serving);
		connection->deadline = DEADLINE_NEVER;
	}
	bool moved = http2_session_run(session, &connection->client);

	if (session->saw_malformed)
		free(report_refusal(connection, "http", NULL, "it is not well-formed HTTP/2"));
	session->saw_malformed = false;
	if (session->is_over || connection->client.shut)
		return connection_finish(connection);
	for (struct http2_stream *stream; (stream = http2_session_next_request(session));
	     moved = true) {
		if (serving->is_leaving)
			http2_stream_reset(stream, NGHTTP2_REFUSED_STREAM);
		else
			admit(connection, stream);
	}
	connection->is_undecided = !connection->is_kept;
	if (session->stream_count)
		connection->deadline = DEADLINE_NEVER;
	else if (connection->deadline == DEADLINE_NEVER)
		connection->deadline = deadline_in(LIMIT_WEB_IDLE_SECONDS * 1000);
	return moved;
}

bool http2_serve(struct connection *connection)
{
	struct serving *serving = xcalloc(1, sizeof(*serving));

	serving->task.free = serving_free;
	connection_set_task(connection, &serving->task);
	if (http2_session_init(&serving->session, true, connection->sandbox->quota) < 0)
		return connection_finish(connection);
	return connection_enter(connection, serve);
}
