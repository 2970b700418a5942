#include "gateway/dial.h"

#include <errno.h>
#include <netinet/in.h>
#include <openssl/err.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "gateway/contexts.h"
#include "policy/destination.h"

enum stage {
	STAGE_CONNECTING,
	STAGE_ASKING_PROXY,
	STAGE_REACHED,
	STAGE_SHAKING_HANDS,
};

struct dial {
	struct visit_task task;
	enum stage stage;
	struct message reply;
};

static void dial_free(struct visit *visit, struct visit_task *task)
{
	struct dial *dial = (struct dial *)task;

	(void)visit;
	message_done(&dial->reply);
	free(dial);
}

bool dial_uses_proxy(const struct visit *visit)
{
	return visit->route == GATEWAY_PROXY;
}

static int start_connecting(const uint8_t address[16], uint16_t port)
{
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	const bool is_v4 = address_is_ipv4(address);
	AUTO_CLOSE int fd =
		socket(is_v4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	memcpy(&v4.sin_addr, address + 12, sizeof(v4.sin_addr));
	memcpy(&v6.sin6_addr, address, sizeof(v6.sin6_addr));
	if (connect(fd, is_v4 ? (struct sockaddr *)&v4 : (struct sockaddr *)&v6,
		    is_v4 ? sizeof(v4) : sizeof(v6)) < 0 &&
	    errno != EINPROGRESS)
		return -errno;
	return TAKE_FD(fd);
}

static int unreachable(const struct visit *visit, int code, struct error *error)
{
	return fail(error, code, "the %s cannot be reached: %s",
		    dial_uses_proxy(visit) ? "upstream proxy" : "server", strerror(-code));
}

static int begin(struct visit *visit, struct error *error)
{
	const struct gateway_settings *settings = &visit->tenant->gateway->settings;

	if (dial_uses_proxy(visit) && !settings->proxy_port)
		return unreachable(visit, -EDESTADDRREQ, error);
	const int fd = dial_uses_proxy(visit)
			       ? start_connecting(settings->proxy_address, settings->proxy_port)
			       : start_connecting(visit->address, visit->port);
	const int result = fd < 0 ? fd : visit_open_server(visit, fd);

	if (result < 0)
		return unreachable(visit, result, error);
	struct dial *dial = xcalloc(1, sizeof(*dial));

	dial->task.free = dial_free;
	message_init(&dial->reply, HTTP_RESPONSE);
	dial->reply.bodiless = true;
	visit->dial = &dial->task;
	return 0;
}

static int await_connection(struct visit *visit, struct error *error)
{
	struct pollfd watched = { .fd = visit->server.fd, .events = POLLOUT };
	socklen_t size = sizeof(int);
	int code = 0;

	if (poll(&watched, 1, 0) <= 0)
		return -EAGAIN;
	if (getsockopt(watched.fd, SOL_SOCKET, SO_ERROR, &code, &size) < 0)
		code = errno;
	return code ? unreachable(visit, -code, error) : 0;
}

/* The proxy is given the name that was judged, so it reaches no other. */
static void ask_proxy(struct visit *visit)
{
	const char *credential = visit->tenant->gateway->proxy_credential;
	struct buffer *out = &visit->server.out;

	buffer_printf(out, "CONNECT %s:%u HTTP/1.1\r\nHost: %s:%u\r\n", visit->name, visit->port,
		      visit->name, visit->port);
	if (credential)
		buffer_printf(out, "Proxy-Authorization: Basic %s\r\n", credential);
	buffer_add_text(out, "\r\n");
}

static int await_proxy(struct visit *visit, struct message *reply, struct error *error)
{
	channel_fill(&visit->server);
	const int result = message_read_head(reply, &visit->server.in);

	if (result == -EAGAIN && !visit->server.ended)
		return result;
	if (result < 0)
		return fail(error, -EPROTO, "the upstream proxy gave no proper answer");
	if (reply->parser.status_code / 100 != 2)
		return fail(error, -ECONNREFUSED, "the upstream proxy answered %u %s",
			    reply->parser.status_code, http_status_str(reply->parser.status_code));
	return 0;
}

static int start_tls(struct visit *visit, struct error *error)
{
	struct gateway *gateway = visit->tenant->gateway;

	gateway->verifying = gateway->verifying ?: verifying_context_new(NULL);
	if (channel_start_tls(&visit->server,
			      verifying_client_new(gateway->verifying, visit->name)))
		return fail(error, -ENOMEM, "TLS could not be set up");
	return 0;
}

static int shake_hands(struct visit *visit, struct error *error)
{
	const int result = channel_handshake(&visit->server);

	if (result != -EPROTO)
		return result;
	const long verdict = SSL_get_verify_result(visit->server.tls);

	if (verdict != X509_V_OK)
		return fail(error, -EKEYREJECTED, "the server's certificate is not trusted (%s)",
			    X509_verify_cert_error_string(verdict));
	return fail(error, result, "TLS with the server failed (%s)",
		    ERR_reason_error_string(ERR_peek_error()) ?: "it hung up");
}

static int advance(struct visit *visit, enum dial_kind kind, struct error *error)
{
	struct dial *dial = (struct dial *)visit->dial;
	int result = 0;

	if (dial->stage == STAGE_CONNECTING) {
		result = await_connection(visit, error);
		if (result < 0)
			return result;
		dial->stage = STAGE_REACHED;
		if (dial_uses_proxy(visit) && kind != DIAL_HTTP) {
			ask_proxy(visit);
			dial->stage = STAGE_ASKING_PROXY;
		}
	}
	if (dial->stage == STAGE_ASKING_PROXY)
		result = await_proxy(visit, &dial->reply, error);
	if (result < 0 || kind != DIAL_VERIFIED)
		return result;
	if (dial->stage != STAGE_SHAKING_HANDS)
		result = start_tls(visit, error);
	dial->stage = STAGE_SHAKING_HANDS;
	return result ?: shake_hands(visit, error);
}

int dial_server(struct visit *visit, enum dial_kind kind, struct error *error)
{
	if (!visit->dial && channel_is_open(&visit->server))
		return 0;
	int result = visit->dial ? 0 : begin(visit, error);

	result = result ?: advance(visit, kind, error);
	if (result == -EAGAIN && visit_is_late(visit))
		result = unreachable(visit, -ETIMEDOUT, error);
	if (result == 0)
		dial_free(visit, TAKE(visit->dial));
	else if (result != -EAGAIN)
		visit_close_server(visit);
	return result;
}
