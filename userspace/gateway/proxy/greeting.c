#include "gateway/proxy/greeting.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/err.h>
#include <string.h>

#include "base/text.h"
#include "gateway/http/exchange.h"
#include "gateway/proxy/consent.h"
#include "gateway/proxy/dial.h"
#include "gateway/proxy/tunnel.h"
#include "gateway/tls/contexts.h"
#include "gateway/tls/hello.h"

#define SSH_MARK "SSH-"
#define SSH_BANNER_BYTES 255

/* The client's first bytes, which are all that the server gets until it has answered. */
struct opening {
	struct visit_task task;
	size_t size;
	visit_phase *next;
};

static void opening_free(struct visit *visit, struct visit_task *task)
{
	(void)visit;
	free(task);
}

static bool is_gone(const struct visit *visit, const struct channel *awaited)
{
	return awaited->ended || visit_is_late(visit);
}

static bool alert(struct visit *visit, uint8_t description)
{
	tls_add_alert(&visit->client.out, description);
	return visit_finish(visit);
}

static bool refuse_hello(struct visit *visit, const char *why)
{
	free(consent_object(visit, NULL, NULL, "%s", why));
	return alert(visit, SSL_AD_ACCESS_DENIED);
}

static bool is_allowed(const struct visit *visit)
{
	AUTO_FREE char *refusal = consent_ask(visit, NULL).message;

	return !refusal;
}

static bool reach_server(struct visit *visit)
{
	const struct opening *opening = (struct opening *)visit->task;
	struct error error;
	const int result = dial_server(visit, DIAL_STREAM, &error);

	if (result == -EAGAIN)
		return false;
	if (result < 0)
		return visit_finish(visit);
	channel_move(&visit->client, &visit->server, opening->size);
	return opening->next ? visit_enter_briefly(visit, opening->next)
			     : tunnel_begin(visit, NULL);
}

static bool open_with(struct visit *visit, size_t size, visit_phase *next)
{
	struct opening *opening = xcalloc(1, sizeof(*opening));

	*opening = (struct opening){ { opening_free }, size, next };
	visit_set_task(visit, &opening->task);
	return visit_enter_briefly(visit, reach_server);
}

static int read_hello(struct visit *visit, char **ret_name)
{
	struct gateway *gateway = visit->tenant->gateway;

	gateway->hello = gateway->hello ?: hello_context_new();
	return hello_read(gateway->hello, &visit->client.in, ret_name);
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
static bool await_second_hello(struct visit *visit)
{
	struct channel *client = &visit->client, *server = &visit->server;
	const bool moved = channel_fill(client);
	AUTO_FREE char *name = NULL;

	if (other_records(&client->in) && channel_has_room(server)) {
		channel_move(client, server, other_records(&client->in));
		return true;
	}
	if (channel_has_room(client) && (channel_fill(server) || server->in.length)) {
		channel_move(server, client, server->in.length);
		return visit_is_late(visit) ? visit_finish(visit) : true;
	}
	const bool begun = client->in.length && client->in.data[0] == SSL3_RT_HANDSHAKE;
	const int size = begun ? read_hello(visit, &name) : -EAGAIN;

	if (size == -EAGAIN)
		return is_gone(visit, client) || server->ended ? visit_finish(visit) : moved;
	if (size < 0 || !text_equal(name ?: "", visit->name ?: ""))
		return refuse_hello(visit, "its second TLS greeting is not for the same host");
	return tunnel_begin(visit, NULL);
}

static bool await_server_hello(struct visit *visit)
{
	const bool moved = channel_fill(&visit->server);
	const int again = hello_is_asked_again(&visit->server.in);

	if (again == -EAGAIN)
		return is_gone(visit, &visit->server) ? visit_finish(visit) : moved;
	return again ? visit_enter_briefly(visit, await_second_hello) : tunnel_begin(visit, NULL);
}

static bool is_about_certificate(unsigned long code)
{
	const int reason = ERR_GET_REASON(code);

	return reason == SSL_R_TLSV1_ALERT_UNKNOWN_CA ||
	       reason == SSL_R_SSLV3_ALERT_BAD_CERTIFICATE ||
	       reason == SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN;
}

static bool shake_hands(struct visit *visit)
{
	const int result = channel_handshake(&visit->client);

	if (result == 0)
		return exchange_begin(visit);
	if (result == -EAGAIN && !visit_is_late(visit))
		return false;
	if (is_about_certificate(ERR_peek_error()))
		free(consent_object(
			visit, NULL, NULL,
			"requests to that host are inspected, and the program does not "
			"trust the sandbox's certificates, which are in $SSL_CERT_FILE"));
	return visit_enter(visit, NULL);
}

static bool end_tls(struct visit *visit)
{
	struct gateway *gateway = visit->tenant->gateway;
	struct authority *authority = &visit->tenant->authority;
	X509 *leaf = authority_vouch(authority, visit->name);

	gateway->serving = gateway->serving ?: serving_context_new();
	SSL *tls = gateway->serving ? SSL_new(gateway->serving) : NULL;

	if (!tls || !leaf || !SSL_use_cert_and_key(tls, leaf, authority->leaf_key, NULL, 1)) {
		SSL_free(tls);
		return alert(visit, SSL_AD_INTERNAL_ERROR);
	}
	SSL_set_accept_state(tls);
	if (channel_start_tls(&visit->client, tls) < 0)
		return alert(visit, SSL_AD_INTERNAL_ERROR);
	return visit_enter_briefly(visit, shake_hands);
}

static bool greet_tls(struct visit *visit)
{
	AUTO_FREE char *name = NULL;
	const int size = read_hello(visit, &name);

	if (size == -EAGAIN)
		return false;
	if (size < 0)
		return refuse_hello(visit, size == -E2BIG ? "its TLS greeting is too long"
							  : "its TLS greeting is malformed");
	visit_set_name(visit, name);
	if (consent_scrutiny(visit).requests)
		return end_tls(visit);
	if (!is_allowed(visit))
		return alert(visit, SSL_AD_ACCESS_DENIED);
	return open_with(visit, (size_t)size, await_server_hello);
}

static bool await_ssh_banner(struct visit *visit)
{
	const bool moved = channel_fill(&visit->server);

	if (visit->server.in.length < strlen(SSH_MARK))
		return is_gone(visit, &visit->server) ? visit_finish(visit) : moved;
	if (text_after(visit->server.in.data, SSH_MARK))
		return tunnel_begin(visit, NULL);
	free(consent_object(visit, NULL, NULL, "the client speaks SSH and the server does not"));
	return visit_finish(visit);
}

/*
 * Code hosts offer SSH on port 443. It names no host, so nothing but its first line is passed on
 * until the server has shown that it is no web server.
 */
static bool greet_ssh(struct visit *visit)
{
	const struct tenant *tenant = visit->tenant;
	const struct buffer *in = &visit->client.in;
	const char *end = memchr(in->data, '\n', in->length);

	if (!end && in->length < SSH_BANNER_BYTES)
		return false;
	if (!end || end - in->data >= SSH_BANNER_BYTES || memchr(in->data, '/', end - in->data)) {
		free(consent_object(visit, NULL, NULL, "its SSH greeting is malformed"));
		return visit_finish(visit);
	}
	visit_set_name(visit, tenant->hooks.name_at(tenant->context, visit->address, visit->port));
	if (!is_allowed(visit))
		return visit_finish(visit);
	return open_with(visit, (size_t)(end + 1 - in->data), await_ssh_banner);
}

static bool recognise(struct visit *visit)
{
	const struct buffer *in = &visit->client.in;

	if (in->length < strlen(SSH_MARK))
		return false;
	if (in->data[0] == SSL3_RT_HANDSHAKE)
		return greet_tls(visit);
	if (text_after(in->data, SSH_MARK))
		return greet_ssh(visit);
	if (isalpha((unsigned char)in->data[0]) || isspace((unsigned char)in->data[0]))
		return exchange_begin(visit);
	return is_allowed(visit) ? open_with(visit, 0, NULL) : visit_finish(visit);
}

static bool greet(struct visit *visit)
{
	const bool moved = channel_fill(&visit->client);

	if (moved && recognise(visit))
		return true;
	return is_gone(visit, &visit->client) ? visit_enter(visit, NULL) : moved;
}

void greeting_begin(struct visit *visit)
{
	visit_enter_briefly(visit, greet);
}
