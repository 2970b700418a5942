#include "gateway/proxy/sniff.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/err.h>
#include <string.h>

#include "base/deadline.h"
#include "base/text.h"
#include "decide/signing.h"
#include "gateway/http/transaction.h"
#include "gateway/http2/serve.h"
#include "gateway/link.h"
#include "gateway/proxy/authorize.h"
#include "gateway/proxy/dial.h"
#include "gateway/proxy/tunnel.h"
#include "gateway/tls/contexts.h"
#include "gateway/tls/hello.h"

#define SSH_MARK "SSH-"
#define SSH_BANNER_BYTES 255

/* The client's first bytes, which are all that the server gets until it has answered. */
struct first_bytes {
	struct connection_task task;
	size_t size;
	connection_phase *next;
};

static connection_phase await_server_hello;

static void first_free(struct connection *connection, struct connection_task *task)
{
	if (connection->phase == await_server_hello && channel_is_open(&connection->server) &&
	    !connection->server.in.length &&
	    !deadline_left(connection->last_progress + DIAL_PATIENCE_MS))
		dial_report(connection, DIAL_GAVE_UP);
	free(task);
}

static bool is_gone(const struct connection *connection, const struct channel *awaited)
{
	return awaited->ended || connection_is_late(connection);
}

static bool alert(struct connection *connection, uint8_t description)
{
	tls_add_alert(&connection->client.out, description);
	return connection_finish(connection);
}

static bool refuse_hello(struct connection *connection, const char *why)
{
	free(report_refusal(connection, NULL, NULL, "%s", why));
	return alert(connection, SSL_AD_ACCESS_DENIED);
}

static bool is_allowed(const struct connection *connection)
{
	AUTO_FREE char *refusal = authorize(connection, NULL).message;

	return !refusal;
}

static bool reach_server(struct connection *connection)
{
	const struct first_bytes *first = (struct first_bytes *)connection->task;
	struct error error;
	const int result = dial_server(connection, DIAL_STREAM, &error);

	if (result == -EAGAIN)
		return false;
	if (result < 0)
		return connection_finish(connection);
	channel_move(&connection->client, &connection->server, first->size);
	return first->next ? connection_enter_briefly(connection, first->next)
			   : tunnel_begin(connection, NULL);
}

static bool open_with(struct connection *connection, size_t size, connection_phase *next)
{
	struct first_bytes *first = xcalloc(1, sizeof(*first));

	*first = (struct first_bytes){ { first_free }, size, next };
	connection_set_task(connection, &first->task);
	connection->is_undecided = false;
	return connection_enter_briefly(connection, reach_server);
}

static int read_hello(struct connection *connection, char **ret_name)
{
	struct gateway *gateway = connection->sandbox->gateway;

	gateway->hello = gateway->hello ?: hello_context_new();
	return hello_read(gateway->hello, &connection->client.in, ret_name);
}

/* Records that are not of the handshake, such as early data, may come before a second hello. */
static size_t other_records(const struct buffer *in)
{
	size_t offset = 0, size;

	while ((size = tls_record_size(in, offset)) && in->data[offset] != SSL3_RT_HANDSHAKE)
		offset += size;
	return offset;
}

/* Not every server checks that the second hello is for the same name. */
static bool await_second_hello(struct connection *connection)
{
	struct channel *client = &connection->client, *server = &connection->server;
	const bool moved = channel_fill(client);
	AUTO_FREE char *name = NULL;

	if (other_records(&client->in) && channel_has_room(server)) {
		channel_move(client, server, other_records(&client->in));
		return true;
	}
	if (channel_has_room(client) && (channel_fill(server) || server->in.length)) {
		channel_move(server, client, server->in.length);
		return connection_is_late(connection) ? connection_finish(connection) : true;
	}
	const bool begun = client->in.length && client->in.data[0] == SSL3_RT_HANDSHAKE;
	const int size = begun ? read_hello(connection, &name) : -EAGAIN;

	if (size == -EAGAIN)
		return is_gone(connection, client) || server->ended ? connection_finish(connection)
								    : moved;
	if (size < 0 || !text_equal(name ?: "", connection->name ?: ""))
		return refuse_hello(connection, "its second TLS greeting is not for the same host");
	return tunnel_begin(connection, NULL);
}

static bool await_server_hello(struct connection *connection)
{
	const bool moved = channel_fill(&connection->server);
	const int again = hello_is_asked_again(&connection->server.in);

	if (again == -EAGAIN && !is_gone(connection, &connection->server))
		return moved;
	if (again == -EAGAIN) {
		dial_report(connection, connection->server.ended
						? "the server hung up on the TLS greeting"
						: "the server did not answer the TLS greeting");
		return connection_finish(connection);
	}
	return again ? connection_enter_briefly(connection, await_second_hello)
		     : tunnel_begin(connection, NULL);
}

static bool is_about_certificate(unsigned long code)
{
	const int reason = ERR_GET_REASON(code);

	return reason == SSL_R_TLSV1_ALERT_UNKNOWN_CA ||
	       reason == SSL_R_SSLV3_ALERT_BAD_CERTIFICATE ||
	       reason == SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN;
}

static bool shake_hands(struct connection *connection)
{
	const int result = channel_handshake(&connection->client);

	if (result == 0)
		return tls_chose_http2(connection->client.tls) ? http2_serve(connection)
							       : transaction_begin(connection);
	if (result == -EAGAIN && !connection_is_late(connection))
		return false;
	if (is_about_certificate(ERR_peek_error()))
		free(report_refusal(
			connection, NULL, NULL,
			"requests to that host are inspected, and the program does not "
			"trust the sandbox's certificates, which are in $SSL_CERT_FILE"));
	return connection_enter(connection, NULL);
}

static bool end_tls(struct connection *connection)
{
	struct gateway *gateway = connection->sandbox->gateway;
	struct authority *authority = &connection->sandbox->authority;
	X509 *leaf = authority_vouch(authority, connection->name);

	gateway->serving = gateway->serving ?: serving_context_new();
	SSL *tls = gateway->serving ? SSL_new(gateway->serving) : NULL;

	if (!tls || !leaf || !SSL_use_cert_and_key(tls, leaf, authority->leaf_key, NULL, 1)) {
		SSL_free(tls);
		return alert(connection, SSL_AD_INTERNAL_ERROR);
	}
	SSL_set_accept_state(tls);
	if (channel_start_tls(&connection->client, tls) < 0)
		return alert(connection, SSL_AD_INTERNAL_ERROR);
	return connection_enter_briefly(connection, shake_hands);
}

static bool sniff_tls(struct connection *connection)
{
	AUTO_FREE char *name = NULL;
	const int size = read_hello(connection, &name);

	if (size == -EAGAIN)
		return false;
	if (size < 0)
		return refuse_hello(connection, size == -E2BIG ? "its TLS greeting is too long"
							       : "its TLS greeting is malformed");
	connection_set_name(connection, name);
	if (inspection_needed(connection).requests)
		return end_tls(connection);
	if (!is_allowed(connection))
		return alert(connection, SSL_AD_ACCESS_DENIED);
	return open_with(connection, (size_t)size, await_server_hello);
}

static bool await_ssh_banner(struct connection *connection)
{
	const bool moved = channel_fill(&connection->server);

	if (connection->server.in.length < strlen(SSH_MARK))
		return is_gone(connection, &connection->server) ? connection_finish(connection)
								: moved;
	if (text_after(connection->server.in.data, SSH_MARK))
		return tunnel_begin(connection, NULL);
	free(report_refusal(connection, NULL, NULL,
			    "the client speaks SSH and the server does not"));
	return connection_finish(connection);
}

/* A rule for a site would otherwise carry SSH, which has tunnels of its own. */
static bool is_listed_for_login(const struct connection *connection)
{
	const struct key_request login = { USE_SSH_LOGIN, connection->name, NULL,
					   connection->port };
	const struct host_layer *objector =
		connection->name ? signing_objector(&connection->sandbox->layers, &login) : NULL;

	if (objector)
		link_report_denial(connection->sandbox, &connection->orig_dst,
				   objector->policy->audit, key_denial_facts(&login, KEY_WEB_PORT));
	return !objector || objector->policy->audit;
}

/*
 * Code hosts offer SSH on port 443. It names no host, so nothing but its first line is passed on
 * until the server has shown that it is no web server.
 */
static bool sniff_ssh(struct connection *connection)
{
	const struct sandbox *sandbox = connection->sandbox;
	const struct buffer *in = &connection->client.in;
	const char *end = memchr(in->data, '\n', in->length);

	if (!end && in->length < SSH_BANNER_BYTES)
		return false;
	if (!end || end - in->data >= SSH_BANNER_BYTES || memchr(in->data, '/', end - in->data)) {
		free(report_refusal(connection, NULL, NULL, "its SSH greeting is malformed"));
		return connection_finish(connection);
	}
	connection_set_name(connection, route_name_at(sandbox, connection->address));
	if (!is_allowed(connection) || !is_listed_for_login(connection))
		return connection_finish(connection);
	return open_with(connection, (size_t)(end + 1 - in->data), await_ssh_banner);
}

static bool recognise(struct connection *connection)
{
	const struct buffer *in = &connection->client.in;

	if (in->length < strlen(SSH_MARK))
		return false;
	if (in->data[0] == SSL3_RT_HANDSHAKE)
		return sniff_tls(connection);
	if (text_after(in->data, SSH_MARK))
		return sniff_ssh(connection);
	if (isalpha((unsigned char)in->data[0]) || isspace((unsigned char)in->data[0]))
		return transaction_begin(connection);
	return is_allowed(connection) ? open_with(connection, 0, NULL)
				      : connection_finish(connection);
}

static bool sniff(struct connection *connection)
{
	const bool moved = channel_fill(&connection->client);

	if (moved && recognise(connection))
		return true;
	return is_gone(connection, &connection->client) ? connection_enter(connection, NULL)
							: moved;
}

void sniff_begin(struct connection *connection)
{
	connection_enter_briefly(connection, sniff);
}
