/* Carries an allowed request to the server, and its response back. Both stream at once. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "gateway/http/transaction.h"
#include "gateway/http2/servers.h"
#include "gateway/http2/session.h"
#include "gateway/proxy/dial.h"
#include "gateway/proxy/tunnel.h"
#include "gateway/unreachable.h"

#define COMPRESSED                                                                                 \
	"it carried a secret, and the server compressed its response, which could hide an echo"

static bool give_up(struct connection *connection, const char *why)
{
	const struct web_request *request = &transaction_of(connection)->summary;
	AUTO_FREE char *text =
		xasprintf("%s %s failed: %s. " NOT_THE_POLICY, request->method, request->url, why);

	return transaction_fail(connection, HTTP_STATUS_BAD_GATEWAY, text_for_terminal(text));
}

static bool distrust(struct connection *connection, const char *why)
{
	return transaction_fail(connection, HTTP_STATUS_BAD_GATEWAY,
				report_refusal(connection, "http",
					       &transaction_of(connection)->summary, "%s", why));
}

static bool speaks_to_proxy(const struct connection *connection)
{
	return dial_uses_proxy(connection) && !channel_is_secure(&connection->server);
}

static void add_credentials(struct connection *connection, struct http_transaction *transaction)
{
	const char *credential = connection->sandbox->gateway->proxy_credential;
	struct http_message *request = &transaction->request;

	if (channel_is_secure(&connection->server))
		transaction->carries_secret =
			secrets_reveal(&connection->sandbox->secrets, connection->name,
				       connection->port, request, &transaction->mask);
	if (speaks_to_proxy(connection) && credential) {
		AUTO_FREE char *value = xasprintf("Basic %s", credential);

		http_message_set(request, "Proxy-Authorization", value);
		mask_add(&transaction->mask, credential, "");
	}
	if (!transaction->mask.reach)
		return;
	/* Compression would carry an echo past the mask. */
	http_message_set(request, "Accept-Encoding", "identity");
	http_message_remove(request, "Sec-WebSocket-Extensions");
	if (!grpc_is_type(http_message_header(request, "Content-Type")))
		return;
	http_message_set(request, "grpc-accept-encoding", "identity");
	http_message_remove(request, "Connect-Accept-Encoding");
}

static void send_head(struct connection *connection, struct http_transaction *transaction)
{
	const struct target *target = &transaction->target;
	struct http_message *request = &transaction->request;
	struct buffer *out = &connection->server.out;
	const bool reusable = request->keep_alive && !speaks_to_proxy(connection);

	transaction->wants_websocket = http_message_asks(request, "GET") &&
				       request->parser.upgrade && request->complete &&
				       http_message_is_websocket(request);
	if (target->authority && !http_message_header(request, "Host"))
		http_message_set(request, "Host", target->authority);
	add_credentials(connection, transaction);

	buffer_printf(out, "%s ", request->method);
	if (speaks_to_proxy(connection))
		buffer_printf(out, "http://%s:%u", connection->name, connection->port);
	/* Where paths are limited, the server gets the one that was judged. */
	if (transaction->inspection.paths || transaction->inspection.pushes)
		buffer_add_text(out, target->path.normal);
	else if (target->raw_path[0] == '/' || !speaks_to_proxy(connection))
		buffer_add_text(out, target->raw_path);
	buffer_printf(out, "%s HTTP/1.%u\r\n", target->query, request->parser.http_minor);
	http_message_write_headers(request, request->framing,
				   transaction->wants_websocket ? "Upgrade"
				   : reusable                   ? NULL
								: "close",
				   out);
}

/* Whether anything moved, or a negative errno if the request will never be whole. */
static int send_body(struct connection *connection, struct http_transaction *transaction)
{
	struct channel *client = &connection->client, *server = &connection->server;
	struct http_message *request = &transaction->request;
	const bool filled = channel_fill(client);
	const size_t waiting = client->in.length;

	/* The server learns of a client that has left as it would without the gateway. */
	if (transaction->sent && client->ended && !waiting)
		channel_end_like(server, client);
	if (transaction->sent || !channel_has_room(server))
		return filled;
	if (http_message_read_body(request, &client->in) < 0)
		return -EBADMSG;
	if (client->ended && !request->complete)
		return -ECONNRESET;
	http_message_write_body(request, request->body.length, request->framing, &server->out);
	transaction->sent = request->complete;
	return filled || waiting || transaction->sent;
}

static void expect_response(struct http_transaction *transaction)
{
	http_message_done(&transaction->response);
	http_message_init(&transaction->response, HTTP_RESPONSE);
	transaction->response.bodiless = http_message_asks(&transaction->request, "HEAD");
	transaction->response.keeps_trailers = transaction->request.keeps_trailers;
}

static void return_head(struct connection *connection, struct http_transaction *transaction,
			const char *connection_header)
{
	struct http_message *response = &transaction->response;

	mask_apply(&transaction->mask, &response->line);
	FOR_EACH(header, &response->headers) {
		if (header_is(header, "Content-Length") && response->framing == FRAMING_LENGTH)
			continue;
		mask_apply(&transaction->mask, &header->name);
		mask_apply(&transaction->mask, &header->value);
	}
	buffer_printf(&connection->client.out, "HTTP/1.1 %03u %s\r\n", response->parser.status_code,
		      buffer_text(&response->line));
	http_message_write_headers(response, transaction->framing, connection_header,
				   &connection->client.out);
}

static bool is_encoded(const struct http_message *response)
{
	FOR_EACH(header, &response->headers)
		if (header_is(header, "Content-Encoding") &&
		    strcasecmp(header->value.data, "identity") != 0)
			return !response->complete;
	return false;
}

static bool switch_protocols(struct connection *connection, struct http_transaction *transaction)
{
	if (!transaction->wants_websocket || !http_message_is_websocket(&transaction->response))
		return give_up(connection,
			       "the server switched to a protocol that was not asked for");
	return_head(connection, transaction, "Upgrade");
	return tunnel_begin(connection, &transaction->mask);
}

static bool answer_with_head(struct connection *connection, struct http_transaction *transaction)
{
	const struct http_message *request = &transaction->request,
				  *response = &transaction->response;

	if (response->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS)
		return switch_protocols(connection, transaction);
	if (response->parser.status_code < HTTP_STATUS_OK) {
		if (request->parser.http_minor)
			return_head(connection, transaction, NULL);
		expect_response(transaction);
		return true;
	}
	if (transaction->carries_secret && is_encoded(response))
		return distrust(connection, COMPRESSED);
	transaction->framing = response->framing == FRAMING_CHUNKS && !request->parser.http_minor
				       ? FRAMING_CLOSE
				       : response->framing;
	if (connection->kind == PART_STREAM && response->framing == FRAMING_CLOSE)
		transaction->framing = FRAMING_CHUNKS;
	transaction->keep_client = request->keep_alive && transaction->sent &&
				   transaction->framing != FRAMING_CLOSE &&
				   !connection->sandbox->gateway->is_draining;
	transaction->answered = true;
	return_head(connection, transaction, transaction->keep_client ? NULL : "close");
	return true;
}

static bool is_idempotent(const struct http_message *request)
{
	static const char *const methods[] = { "GET", "HEAD", "OPTIONS", "QUERY", "PUT", "DELETE" };

	for (size_t i = 0; i < COUNT_OF(methods); i++)
		if (http_message_asks(request, methods[i]))
			return true;
	return false;
}

/*
 * Clients try again when a kept connection closes unanswered, but not after a 502. A stream can
 * only be called refused, and then any request is sent again, though the server may have acted.
 */
static bool end_unanswered(struct connection *connection, const struct http_message *request)
{
	const bool was_kept = connection->server_is_used && !connection->server.in.length;

	if (was_kept && connection->kind == PART_STREAM && is_idempotent(request))
		connection->client.reset_code = NGHTTP2_REFUSED_STREAM;
	if (connection->kind == PART_STREAM ? connection->client.reset_code : was_kept)
		return connection_finish(connection);
	return give_up(connection, "the server hung up without answering");
}

static bool receive_head(struct connection *connection, struct http_transaction *transaction)
{
	struct channel *server = &connection->server;
	const int result = http_message_read_head(&transaction->response, &server->in);

	if (result == 0)
		return answer_with_head(connection, transaction);
	if (result != -EAGAIN) {
		AUTO_FREE char *why = xasprintf("the server's response was refused, because %s",
						transaction->response.problem);

		return give_up(connection, why);
	}
	return server->ended && end_unanswered(connection, &transaction->request);
}

static bool conclude(struct connection *connection, const struct http_transaction *transaction)
{
	if (transaction->framing == FRAMING_CLOSE)
		channel_end_like(&connection->client, &connection->server);
	if (!transaction->keep_client || connection->sandbox->gateway->is_draining)
		return connection_finish(connection);
	connection->server_is_used = connection->is_kept = true;
	if (!transaction->response.keep_alive || speaks_to_proxy(connection) ||
	    connection->server.ended || connection->server.shut)
		connection_close_server(connection);
	if (connection->kind != PART_STREAM)
		return transaction_begin(connection);
	servers_keep(connection);
	return connection_finish(connection);
}

/*
 * Whether the body has come to where no secret can go on. A gRPC client may wait for a message's
 * last byte before it says more, so none of that is held back. `held` bytes were there before.
 */
static bool is_at_a_break(struct http_transaction *transaction, size_t held)
{
	const struct http_message *response = &transaction->response;
	const bool ends_message =
		transaction->mask.reach &&
		grpc_is_type(http_message_header(response, "Content-Type")) &&
		grpc_follow(&transaction->messages, buffer_text(&response->body) + held,
			    response->body.length - held);

	return ends_message || response->complete;
}

static void mask_trailers(struct http_transaction *transaction)
{
	FOR_EACH(trailer, &transaction->response.trailers) {
		mask_apply(&transaction->mask, &trailer->name);
		mask_apply(&transaction->mask, &trailer->value);
	}
}

static bool receive_body(struct connection *connection, struct http_transaction *transaction)
{
	struct http_message *response = &transaction->response;
	struct channel *server = &connection->server;
	const bool arrived = server->in.length;
	const size_t held = response->body.length;

	if (http_message_read_body(response, &server->in) < 0)
		return give_up(connection, "the server's response is malformed");
	/* A client of HTTP/1 sees for itself that TLS was cut. A stream must not seem whole. */
	response->complete |= server->ended && response->framing == FRAMING_CLOSE &&
			      !(server->cut && connection->kind == PART_STREAM);
	const bool is_whole = is_at_a_break(transaction, held);

	if (transaction->carries_secret && transaction->messages.has_compressed)
		return distrust(connection, COMPRESSED);
	if (response->complete)
		mask_trailers(transaction);
	http_message_write_body(response,
				mask_stream(&transaction->mask, &response->body, is_whole),
				transaction->framing, &connection->client.out);
	if (response->complete)
		return conclude(connection, transaction);
	return server->ended ? give_up(connection, "the server hung up half way") : arrived;
}

static bool relay(struct connection *connection)
{
	struct http_transaction *transaction = transaction_of(connection);
	const int sending = send_body(connection, transaction);

	if (sending == -EBADMSG)
		return transaction_reject(connection, sending, transaction->request.problem);
	if (sending < 0 || connection->client.shut)
		return connection_enter(connection, NULL);
	const bool moved = channel_fill(&connection->server) || sending;

	connection->client.reset_code = connection->server.reset_code;
	if (!channel_has_room(&connection->client))
		return moved;
	return (transaction->answered ? receive_body : receive_head)(connection, transaction) ||
	       moved;
}

static bool reach_server(struct connection *connection)
{
	struct error error;
	const enum dial_kind kind = connection->client.tls ? DIAL_VERIFIED : DIAL_HTTP;
	const int result = connection->kind == PART_STREAM ? servers_reach(connection, &error)
							   : dial_server(connection, kind, &error);

	if (result == -EAGAIN)
		return false;
	if (result < 0)
		return (result == -EKEYREJECTED ? distrust : give_up)(connection, error.text);
	send_head(connection, transaction_of(connection));
	expect_response(transaction_of(connection));
	return connection_enter(connection, relay);
}

bool forward_begin(struct connection *connection)
{
	connection->is_undecided = false;
	return connection_enter_briefly(connection, reach_server);
}
