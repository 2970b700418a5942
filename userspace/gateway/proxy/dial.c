#include "gateway/proxy/dial.h"

#include <errno.h>
#include <netinet/in.h>
#include <openssl/err.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/deadline.h"
#include "gateway/tls/contexts.h"
#include "rules/destination.h"
#include "rules/find_rule.h"

/* Time for one lost packet to be sent again. */
#define ATTEMPT_MS 1500
#define KNOWN_ADDRESSES 32
#define SPARE_ADDRESSES 3

enum stage {
	STAGE_CONNECTING,
	STAGE_ASKING_PROXY,
	STAGE_REACHED,
	STAGE_SHAKING_HANDS,
};

struct dial {
	struct visit_task task;
	enum stage stage;
	struct http_message reply;
	uint8_t spares[SPARE_ADDRESSES + 1][16];
	size_t spare_count, spares_tried;
	bool has_spares;
};

static void dial_free(struct visit *visit, struct visit_task *task)
{
	struct dial *dial = (struct dial *)task;

	visit->alarm = DEADLINE_NEVER;
	http_message_done(&dial->reply);
	free(dial);
}

static struct visit_task *dial_new(void)
{
	struct dial *dial = xcalloc(1, sizeof(*dial));

	dial->task.free = dial_free;
	http_message_init(&dial->reply, HTTP_RESPONSE);
	dial->reply.bodiless = true;
	return &dial->task;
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

static int try_address(struct visit *visit, const uint8_t address[16], uint16_t port)
{
	channel_close(&visit->server);
	const int fd = start_connecting(address, port);

	return fd < 0 ? fd : visit_open_server(visit, fd) ?: -EAGAIN;
}

static int connection_state(const struct visit *visit)
{
	struct pollfd watched = { .fd = visit->server.fd, .events = POLLOUT };
	socklen_t size = sizeof(int);
	int code = 0;

	if (poll(&watched, 1, 0) <= 0)
		return -EAGAIN;
	return getsockopt(watched.fd, SOL_SOCKET, SO_ERROR, &code, &size) < 0 ? -errno : -code;
}

/* With no address rule on either, the layers say of both what they say of the name. */
static bool can_stand_in(const struct visit *visit, const uint8_t address[16])
{
	const struct tenant *tenant = visit->tenant;

	FOR_EACH(layer, &tenant->layers)
		if (find_address_rule(layer->policy, address, visit->port) ||
		    find_address_rule(layer->policy, visit->address, visit->port))
			return false;
	return memcmp(address, visit->address, sizeof(visit->address)) != 0 &&
	       tenant->hooks.route(tenant->context, visit->name, address, visit->port) ==
		       visit->route;
}

/* The other family comes first, since a whole family is what most often fails. */
static void find_spares(const struct visit *visit, struct dial *dial)
{
	const struct tenant *tenant = visit->tenant;
	uint8_t known[KNOWN_ADDRESSES][16];

	dial->has_spares = true;
	if (visit->route == GATEWAY_UNRESOLVED || !tenant->hooks.addresses_of)
		return;
	const size_t count =
		tenant->hooks.addresses_of(tenant->context, visit->name, known, KNOWN_ADDRESSES);

	for (int same = 0; same < 2; same++)
		for (size_t i = 0; i < count && dial->spare_count < SPARE_ADDRESSES; i++)
			if ((address_is_ipv4(known[i]) == address_is_ipv4(visit->address)) ==
				    same &&
			    can_stand_in(visit, known[i]))
				memcpy(dial->spares[dial->spare_count++], known[i],
				       sizeof(known[i]));
	/* It may only have been slow, so it gets the time that is left. */
	if (dial->spare_count)
		memcpy(dial->spares[dial->spare_count++], visit->address, sizeof(visit->address));
}

/* The client's connect() has succeeded already, so it will not try the name's other addresses. */
static int connect_directly(struct visit *visit, struct dial *dial)
{
	const bool is_new = !channel_is_open(&visit->server);
	int result =
		is_new ? try_address(visit, visit->address, visit->port) : connection_state(visit);

	if (is_new)
		visit->alarm = deadline_in(ATTEMPT_MS);
	while (result < 0 && (result != -EAGAIN || !deadline_left(visit->alarm))) {
		if (!dial->has_spares)
			find_spares(visit, dial);
		visit->alarm = DEADLINE_NEVER;
		if (dial->spares_tried == dial->spare_count)
			break;
		result = try_address(visit, dial->spares[dial->spares_tried++], visit->port);
		visit->alarm = deadline_in(ATTEMPT_MS);
	}
	return result;
}

static int connect_to_proxy(struct visit *visit)
{
	const struct gateway_settings *settings = &visit->tenant->gateway->settings;

	if (channel_is_open(&visit->server))
		return connection_state(visit);
	return settings->proxy_port
		       ? try_address(visit, settings->proxy_address, settings->proxy_port)
		       : -EDESTADDRREQ;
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

static int await_proxy(struct visit *visit, struct http_message *reply, struct error *error)
{
	channel_fill(&visit->server);
	const int result = http_message_read_head(reply, &visit->server.in);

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
		result = dial_uses_proxy(visit) ? connect_to_proxy(visit)
						: connect_directly(visit, dial);
		if (result < 0)
			return result == -EAGAIN ? result : unreachable(visit, result, error);
		visit->alarm = DEADLINE_NEVER;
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
	visit->dial = visit->dial ?: dial_new();
	int result = advance(visit, kind, error);

	if (result == -EAGAIN && visit_is_late(visit))
		result = unreachable(visit, -ETIMEDOUT, error);
	if (result == 0)
		dial_free(visit, TAKE(visit->dial));
	else if (result != -EAGAIN)
		visit_close_server(visit);
	return result;
}
