/* Carries an allowed request to the server, and its response back. Both stream at once. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "gateway/http/exchange.h"
#include "gateway/proxy/dial.h"
#include "gateway/proxy/tunnel.h"

static bool give_up(struct visit *visit, const char *why)
{
	const struct web_request *request = &exchange_of(visit)->summary;
	AUTO_FREE char *text = xasprintf("%s %s failed: %s.", request->method, request->url, why);

	return exchange_fail(visit, HTTP_STATUS_BAD_GATEWAY, text_for_terminal(text));
}

static bool distrust(struct visit *visit, const char *why)
{
	return exchange_fail(
		visit, HTTP_STATUS_BAD_GATEWAY,
		consent_object(visit, "http", &exchange_of(visit)->summary, "%s", why));
}

static bool speaks_to_proxy(const struct visit *visit)
{
	return dial_uses_proxy(visit) && !visit->server.tls;
}

static void add_credentials(struct visit *visit, struct exchange *exchange)
{
	const char *credential = visit->tenant->gateway->proxy_credential;
	struct http_message *request = &exchange->request;

	if (visit->server.tls)
		exchange->carries_secret = vault_reveal(&visit->tenant->vault, visit->name,
							visit->port, request, &exchange->mask);
	if (speaks_to_proxy(visit) && credential) {
		AUTO_FREE char *value = xasprintf("Basic %s", credential);

		http_message_set(request, "Proxy-Authorization", value);
		mask_add(&exchange->mask, credential, "");
	}
	if (!exchange->mask.reach)
		return;
	/* Compression would carry an echo past the mask. */
	http_message_set(request, "Accept-Encoding", "identity");
	http_message_remove(request, "Sec-WebSocket-Extensions");
}

static void send_head(struct visit *visit, struct exchange *exchange)
{
	const struct target *target = &exchange->target;
	struct http_message *request = &exchange->request;
	struct buffer *out = &visit->server.out;
	const bool reusable = request->keep_alive && !speaks_to_proxy(visit);

	exchange->wants_websocket = request->parser.method == HTTP_GET && request->parser.upgrade &&
				    request->complete && http_message_is_websocket(request);
	if (target->authority && !http_message_header(request, "Host"))
		http_message_set(request, "Host", target->authority);
	add_credentials(visit, exchange);

	buffer_printf(out, "%s ", http_message_method(request));
	if (speaks_to_proxy(visit))
		buffer_printf(out, "http://%s:%u", visit->name, visit->port);
	/* Where paths are limited, the server gets the one that was judged. */
	if (exchange->scrutiny.paths || exchange->scrutiny.pushes)
		buffer_add_text(out, target->path.normal);
	else if (target->raw_path[0] == '/' || !speaks_to_proxy(visit))
		buffer_add_text(out, target->raw_path);
	buffer_printf(out, "%s HTTP/1.%u\r\n", target->query, request->parser.http_minor);
	http_message_write_headers(request, request->framing,
				   exchange->wants_websocket ? "Upgrade"
				   : reusable                ? NULL
							     : "close",
				   out);
}

/* Whether anything moved, or a negative errno if the request will never be whole. */
static int send_body(struct visit *visit, struct exchange *exchange)
{
	struct channel *client = &visit->client, *server = &visit->server;
	struct http_message *request = &exchange->request;
	const bool filled = channel_fill(client);
	const size_t waiting = client->in.length;

	/* The server learns of a client that has left as it would without the gateway. */
	if (exchange->sent && client->ended && !waiting)
		channel_end_like(server, client);
	if (exchange->sent || !channel_has_room(server))
		return filled;
	if (http_message_read_body(request, &client->in) < 0)
		return -EBADMSG;
	if (client->ended && !request->complete)
		return -ECONNRESET;
	http_message_write_body(request, request->body.length, request->framing, &server->out);
	exchange->sent = request->complete;
	return filled || waiting || exchange->sent;
}

static void expect_response(struct exchange *exchange)
{
	http_message_done(&exchange->response);
	http_message_init(&exchange->response, HTTP_RESPONSE);
	exchange->response.bodiless = exchange->request.parser.method == HTTP_HEAD;
}

static void return_head(struct visit *visit, struct exchange *exchange, const char *connection)
{
	struct http_message *response = &exchange->response;

	mask_apply(&exchange->mask, &response->line);
	FOR_EACH(header, &response->headers) {
		if (header_is(header, "Content-Length") && response->framing == FRAMING_LENGTH)
			continue;
		mask_apply(&exchange->mask, &header->name);
		mask_apply(&exchange->mask, &header->value);
	}
	buffer_printf(&visit->client.out, "HTTP/1.1 %03u %s\r\n", response->parser.status_code,
		      buffer_text(&response->line));
	http_message_write_headers(response, exchange->framing, connection, &visit->client.out);
}

static bool is_encoded(const struct http_message *response)
{
	FOR_EACH(header, &response->headers)
		if (header_is(header, "Content-Encoding") &&
		    strcasecmp(header->value.data, "identity") != 0)
			return !response->complete;
	return false;
}

static bool switch_protocols(struct visit *visit, struct exchange *exchange)
{
	if (!exchange->wants_websocket || !http_message_is_websocket(&exchange->response))
		return give_up(visit, "the server switched to a protocol that was not asked for");
	return_head(visit, exchange, "Upgrade");
	return tunnel_begin(visit, &exchange->mask);
}

static bool answer_with_head(struct visit *visit, struct exchange *exchange)
{
	const struct http_message *request = &exchange->request, *response = &exchange->response;

	if (response->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS)
		return switch_protocols(visit, exchange);
	if (response->parser.status_code < HTTP_STATUS_OK) {
		if (request->parser.http_minor)
			return_head(visit, exchange, NULL);
		expect_response(exchange);
		return true;
	}
	if (exchange->carries_secret && is_encoded(response))
		return distrust(visit,
				"it carried a secret, and the server compressed its response, "
				"which could hide an echo");
	exchange->framing = response->framing == FRAMING_CHUNKS && !request->parser.http_minor
				    ? FRAMING_CLOSE
				    : response->framing;
	exchange->keep_client =
		request->keep_alive && exchange->sent && exchange->framing != FRAMING_CLOSE;
	exchange->answered = true;
	return_head(visit, exchange, exchange->keep_client ? NULL : "close");
	return true;
}

static bool receive_head(struct visit *visit, struct exchange *exchange)
{
	struct channel *server = &visit->server;
	const int result = http_message_read_head(&exchange->response, &server->in);

	if (result == 0)
		return answer_with_head(visit, exchange);
	if (result != -EAGAIN) {
		AUTO_FREE char *why = xasprintf("the server's response was refused, because %s",
						exchange->response.problem);

		return give_up(visit, why);
	}
	if (!server->ended)
		return false;
	/* Clients try again when a kept connection closes unanswered, but not after a 502. */
	if (visit->server_is_used && !server->in.length)
		return visit_finish(visit);
	return give_up(visit, "the server hung up without answering");
}

static bool conclude(struct visit *visit, const struct exchange *exchange)
{
	if (exchange->framing == FRAMING_CLOSE)
		channel_end_like(&visit->client, &visit->server);
	if (!exchange->keep_client)
		return visit_finish(visit);
	visit->server_is_used = true;
	if (!exchange->response.keep_alive || speaks_to_proxy(visit) || visit->server.ended ||
	    visit->server.shut)
		visit_close_server(visit);
	return exchange_begin(visit);
}

static bool receive_body(struct visit *visit, struct exchange *exchange)
{
	struct http_message *response = &exchange->response;
	struct channel *server = &visit->server;
	const bool arrived = server->in.length;

	if (http_message_read_body(response, &server->in) < 0)
		return give_up(visit, "the server's response is malformed");
	response->complete |= server->ended && response->framing == FRAMING_CLOSE;
	http_message_write_body(response,
				mask_stream(&exchange->mask, &response->body, response->complete),
				exchange->framing, &visit->client.out);
	if (response->complete)
		return conclude(visit, exchange);
	return server->ended ? give_up(visit, "the server hung up half way") : arrived;
}

static bool relay(struct visit *visit)
{
	struct exchange *exchange = exchange_of(visit);
	const int sending = send_body(visit, exchange);

	if (sending == -EBADMSG)
		return exchange_reject(visit, sending, exchange->request.problem);
	if (sending < 0 || visit->client.shut)
		return visit_enter(visit, NULL);
	const bool moved = channel_fill(&visit->server) || sending;

	if (!channel_has_room(&visit->client))
		return moved;
	return (exchange->answered ? receive_body : receive_head)(visit, exchange) || moved;
}

static bool reach_server(struct visit *visit)
{
	struct error error;
	const int result =
		dial_server(visit, visit->client.tls ? DIAL_VERIFIED : DIAL_HTTP, &error);

	if (result == -EAGAIN)
		return false;
	if (result < 0)
		return (result == -EKEYREJECTED ? distrust : give_up)(visit, error.text);
	send_head(visit, exchange_of(visit));
	expect_response(exchange_of(visit));
	return visit_enter(visit, relay);
}

bool forward_begin(struct visit *visit)
{
	return visit_enter_briefly(visit, reach_server);
}
