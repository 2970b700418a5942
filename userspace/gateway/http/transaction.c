#include "gateway/http/transaction.h"

#include <errno.h>
#include <string.h>

#include "base/deadline.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "gateway/http/graphql.h"
#include "gateway/http/refresh.h"
#include "ip/address.h"
#include "rules/hosts.h"

#define PUSH_SERVICE "git-receive-pack"

static void release_push(struct connection *connection, struct http_transaction *transaction)
{
	connection->sandbox->quota->used[QUOTA_PUSHES] -= transaction->holds_push;
	transaction->holds_push = false;
	transaction->summary.refs = NULL;
	push_done(&transaction->push);
}

static void transaction_free(struct connection *connection, struct connection_task *task)
{
	struct http_transaction *transaction = (struct http_transaction *)task;

	release_push(connection, transaction);
	http_message_done(&transaction->request);
	http_message_done(&transaction->response);
	target_done(&transaction->target);
	buffer_done(&transaction->push_report);
	strlist_done(&transaction->mutations);
	mask_done(&transaction->mask);
	free(transaction->url);
	free(transaction);
}

bool transaction_answer(struct connection *connection, llhttp_status_t status, const char *type,
			const char *body)
{
	const struct http_message *request = &transaction_of(connection)->request;

	buffer_printf(&connection->client.out,
		      "HTTP/1.1 %d %s\r\nServer: cgfence\r\nContent-Type: %s\r\n"
		      "X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n"
		      "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
		      status, http_status_phrase(status), type, strlen(body),
		      http_message_asks(request, "HEAD") ? "" : body);
	return connection_finish(connection);
}

bool transaction_fail(struct connection *connection, llhttp_status_t status, char *text)
{
	const struct http_transaction *transaction = transaction_of(connection);
	AUTO_FREE char *sentence = xasprintf("cgfence: %s", text);
	AUTO_FREE char *body = xasprintf("%s\n", sentence);

	free(text);
	if (transaction->answered)
		channel_end_like(&connection->client, &(struct channel){ .cut = true });
	else if (connection->kind == PART_STREAM && grpc_is_call(&transaction->request))
		grpc_write_failure(status, sentence, &connection->client.out);
	else
		return transaction_answer(connection, status, "text/plain; charset=utf-8", body);
	return connection_finish(connection);
}

static bool refuse(struct connection *connection, llhttp_status_t status, const char *why)
{
	const struct http_transaction *transaction = transaction_of(connection);

	return transaction_fail(connection, status,
				report_refusal(connection, "http",
					       transaction->url ? &transaction->summary : NULL,
					       "%s", why));
}

bool transaction_reject(struct connection *connection, int code, const char *problem)
{
	return refuse(connection,
		      code == -E2BIG ? HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE
				     : HTTP_STATUS_BAD_REQUEST,
		      problem);
}

/* Git reads the report only once it has sent its pack. */
static bool discard_pack(struct connection *connection)
{
	struct http_transaction *transaction = transaction_of(connection);
	const bool moved = channel_fill(&connection->client);
	const int result = http_message_read_body(&transaction->request, &connection->client.in);

	buffer_done(&transaction->request.body);
	if (result == 0 && !transaction->request.complete && !connection->client.ended &&
	    !connection_is_late(connection))
		return moved;
	return transaction_answer(connection, HTTP_STATUS_OK,
				  "application/x-" PUSH_SERVICE "-result",
				  transaction->push_report.data);
}

static bool judge(struct connection *connection)
{
	struct http_transaction *transaction = transaction_of(connection);
	const struct web_refusal refusal = authorize(connection, &transaction->summary);

	if (!refusal.message) {
		release_push(connection, transaction);
		return refresh_is_asked(connection) ? refresh_begin(connection)
						    : forward_begin(connection);
	}
	if (!refusal.culprit || !transaction->push.wants_report)
		return transaction_fail(connection, HTTP_STATUS_FORBIDDEN, refusal.message);
	AUTO_FREE char *reason = xasprintf("cgfence: %s", refusal.message);

	free(refusal.message);
	push_write_refusal(&transaction->push, refusal.culprit, reason, &transaction->push_report);
	return connection_enter_briefly(connection, discard_pack);
}

/* The server gets no part of a push until every ref in it is known. */
static bool read_push(struct connection *connection)
{
	struct http_transaction *transaction = transaction_of(connection);
	struct http_message *request = &transaction->request;
	const bool moved = channel_fill(&connection->client);

	if (http_message_read_body(request, &connection->client.in) < 0)
		return transaction_reject(connection, -EBADMSG, request->problem);
	const int result = push_read(&transaction->push, &request->body);

	if (result == -EAGAIN && !request->complete && !connection->client.ended &&
	    !connection_is_late(connection))
		return moved;
	if (result < 0)
		return refuse(connection, HTTP_STATUS_FORBIDDEN,
			      result == -E2BIG ? "it pushes too many refs at once"
					       : "pushes are limited, and its refs cannot be read");
	transaction->summary.refs = &transaction->push.refs;
	return judge(connection);
}

/* Only in the one form that every server reads alike. */
static bool is_graphql(const struct http_transaction *transaction)
{
	const struct http_message *request = &transaction->request;
	const char *type = http_message_header(request, "Content-Type") ?: "";

	return text_equal(request->method, "POST") &&
	       text_equal(strrchr(transaction->target.path.normal, '/'), "/graphql") &&
	       !*transaction->target.query && http_message_count(request, "Content-Type") == 1 &&
	       (!strcasecmp(type, "application/json") ||
		!strcasecmp(type, "application/json; charset=utf-8")) &&
	       !http_message_header(request, "Content-Encoding");
}

static bool read_whole_body(struct connection *connection)
{
	struct http_transaction *transaction = transaction_of(connection);
	struct http_message *request = &transaction->request;
	const bool moved = channel_fill(&connection->client);

	if (http_message_read_body(request, &connection->client.in) < 0)
		return transaction_reject(connection, -EBADMSG, request->problem);
	const bool fits = request->body.length <= LIMIT_PUSH_LIST_BYTES;
	if (fits && !request->complete && !connection->client.ended &&
	    !connection_is_late(connection))
		return moved;
	if (fits && request->complete && is_graphql(transaction) &&
	    graphql_find_mutations(&request->body, &transaction->mutations))
		transaction->summary.mutations = &transaction->mutations;
	return judge(connection);
}

/* Reads as much of the body as the verdict needs, before the server gets any of it. */
static bool hold_body(struct connection *connection, bool is_push)
{
	struct http_transaction *transaction = transaction_of(connection);
	struct http_message *request = &transaction->request;

	if (!quota_has_room(connection->sandbox->quota, QUOTA_PUSHES)) {
		AUTO_FREE char *why = xasprintf(
			"too many %s are starting: the limit is %d " QUOTA_OF_SANDBOX,
			is_push ? "pushes" : "requests that are read whole", LIMIT_HELD_PUSHES);

		return refuse(connection, HTTP_STATUS_SERVICE_UNAVAILABLE, why);
	}
	connection->sandbox->quota->used[QUOTA_PUSHES]++;
	transaction->holds_push = true;
	if (is_push && (http_message_count(request, "Content-Encoding") > 1 ||
			push_set_encoding(&transaction->push,
					  http_message_header(request, "Content-Encoding")) < 0))
		return refuse(connection, HTTP_STATUS_FORBIDDEN,
			      "pushes are limited, and its encoding is not gzip");
	if (http_message_header(request, "Expect") && request->parser.http_minor)
		buffer_add_text(&connection->client.out, "HTTP/1.1 100 Continue\r\n\r\n");
	http_message_remove(request, "Expect");
	return connection_enter_briefly(connection, is_push ? read_push : read_whole_body);
}

/* Whatever a server might take for a push. */
static bool may_be_push(const struct http_transaction *transaction)
{
	if (transaction->request.complete)
		return false;
	FOR_EACH(header, &transaction->request.headers)
		if (header_is(header, "Content-Type") &&
		    strcasestr(header->value.data, PUSH_SERVICE))
			return true;
	return transaction->target.path.ambiguous ||
	       strcasestr(transaction->target.path.bare, PUSH_SERVICE) ||
	       strcasestr(transaction->target.query, PUSH_SERVICE);
}

/* Gateways to CGI and its heirs read an underscore in a header's name as a hyphen. */
static const char *overriding_header(const struct http_message *request)
{
	static const char *const names[] = {
		"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override",
		"X-Original-URL",         "X-Rewrite-URL",
	};

	FOR_EACH(header, &request->headers) {
		AUTO_FREE char *name = xstrdup(header->name.data);

		for (char *at = name; (at = strchr(at, '_'));)
			*at = '-';
		for (size_t i = 0; i < COUNT_OF(names); i++)
			if (!strcasecmp(name, names[i]))
				return names[i];
	}
	return NULL;
}

static void summarise(struct connection *connection, struct http_transaction *transaction)
{
	const struct target *target = &transaction->target;
	const bool secure = channel_is_secure(&connection->client);
	AUTO_BUFFER struct buffer url = { 0 };

	buffer_add_text(&url, secure ? "https://" : "http://");
	if (target->host) {
		buffer_add_text(&url, target->host);
		if (connection->port != (secure ? PORT_HTTPS : PORT_HTTP))
			buffer_printf(&url, ":%u", connection->port);
	} else {
		AUTO_FREE char *endpoint = endpoint_format(connection->address, connection->port);

		buffer_add_text(&url, endpoint);
	}
	buffer_add_text(&url, target->path.normal);
	transaction->url = buffer_take(&url);
	transaction->summary = (struct web_request){
		.method = transaction->request.method,
		.url = transaction->url,
		.path = &target->path,
		.override = overriding_header(&transaction->request),
	};
}

static bool examine(struct connection *connection)
{
	struct http_transaction *transaction = transaction_of(connection);
	const struct target *target = &transaction->target;
	const bool secure = channel_is_secure(&connection->client);

	if (!strcasecmp(transaction->request.method, "CONNECT"))
		return refuse(connection, HTTP_STATUS_FORBIDDEN,
			      "CONNECT would lead on to any other host");
	const char *problem = target_read(&transaction->target, &transaction->request, secure);

	if (problem)
		return transaction_reject(connection, -EBADMSG, problem);
	summarise(connection, transaction);
	if (!secure)
		connection_set_name(connection, target->host);
	else if (!target->host || !text_equal(target->host, connection->name))
		return refuse(connection, HTTP_STATUS_FORBIDDEN,
			      "its Host header is not the name that TLS was opened for");
	if (target->port && target->port != connection->port)
		return refuse(connection, HTTP_STATUS_FORBIDDEN,
			      "its Host header names another port");
	transaction->inspection = inspection_needed(connection);
	if (transaction->inspection.pushes && may_be_push(transaction))
		return hold_body(connection, true);
	return (transaction->inspection.mutations && is_graphql(transaction)) ||
			       refresh_may_be_asked(connection)
		       ? hold_body(connection, false)
		       : judge(connection);
}

static bool read_request(struct connection *connection)
{
	struct http_transaction *transaction = transaction_of(connection);
	struct channel *client = &connection->client;
	const bool moved = channel_fill(client);

	if (connection->is_kept && connection->sandbox->gateway->is_draining)
		return connection_finish(connection);
	/* A server that closes or speaks between requests is dialled afresh for the next. */
	if (channel_fill(&connection->server) || connection->server.in.length)
		connection_close_server(connection);
	if (!channel_has_room(client))
		return connection_is_late(connection) ? connection_finish(connection) : moved;
	if (client->in.length && !transaction->begun)
		transaction->begun = connection_enter_briefly(connection, read_request);
	const int result = http_message_read_head(&transaction->request, &client->in);

	if (result == 0)
		return examine(connection);
	if (result != -EAGAIN)
		return transaction_reject(connection, result, transaction->request.problem);
	if (!client->ended && !connection_is_late(connection))
		return moved;
	if (client->ended || !transaction->begun)
		return connection_finish(connection);
	return transaction_fail(connection, HTTP_STATUS_REQUEST_TIMEOUT,
				xstrdup("The request's headers took too long to arrive."));
}

bool transaction_begin(struct connection *connection)
{
	struct http_transaction *transaction = xcalloc(1, sizeof(*transaction));

	transaction->task.free = transaction_free;
	http_message_init(&transaction->request, HTTP_REQUEST);
	transaction->request.keeps_trailers = connection->kind == PART_STREAM;
	connection_set_task(connection, &transaction->task);
	connection->is_undecided = true;
	connection_enter(connection, read_request);
	connection->deadline = deadline_in(LIMIT_WEB_IDLE_SECONDS * 1000);
	return true;
}
