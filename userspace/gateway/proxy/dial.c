#include "gateway/proxy/dial.h"

#include <errno.h>
#include <openssl/err.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/deadline.h"
#include "gateway/tls/contexts.h"
#include "gateway/unreachable.h"
#include "ip/address.h"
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
	struct connection_task task;
	enum stage stage;
	struct http_message reply;
	uint8_t spares[SPARE_ADDRESSES + 1][16];
	size_t spare_count, spares_tried;
	bool has_spares;
	int64_t overdue;
};

void dial_report(const struct connection *connection, const char *why)
{
	AUTO_FREE char *target = connection_target(connection);

	unreachable_report(connection->sandbox, &connection->orig_dst, "connect", target, why);
}

static void dial_free(struct connection *connection, struct connection_task *task)
{
	struct dial *dial = (struct dial *)task;

	if (!deadline_left(dial->overdue))
		dial_report(connection, DIAL_GAVE_UP);
	connection->alarm = DEADLINE_NEVER;
	http_message_done(&dial->reply);
	free(dial);
}

static struct connection_task *dial_new(void)
{
	struct dial *dial = xcalloc(1, sizeof(*dial));

	dial->task.free = dial_free;
	dial->overdue = deadline_in(DIAL_PATIENCE_MS);
	http_message_init(&dial->reply, HTTP_RESPONSE);
	dial->reply.bodiless = true;
	return &dial->task;
}

bool dial_uses_proxy(const struct connection *connection)
{
	return connection->route == ROUTE_PROXY;
}

static int start_connecting(const uint8_t bytes[16], uint16_t port)
{
	struct address address;
	struct sockaddr_storage to;

	memcpy(address.bytes, bytes, sizeof(address.bytes));
	const socklen_t length = address_to_socket(&address, port, &to);
	AUTO_CLOSE int fd = socket(to.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (connect(fd, (const struct sockaddr *)&to, length) < 0 && errno != EINPROGRESS)
		return -errno;
	return TAKE_FD(fd);
}

static int unreachable(const struct connection *connection, int code, struct error *error)
{
	return fail(error, code, "the %s cannot be reached: %s",
		    dial_uses_proxy(connection) ? "upstream proxy" : "server", strerror(-code));
}

static int try_address(struct connection *connection, const uint8_t address[16], uint16_t port)
{
	channel_close(&connection->server);
	const int fd = start_connecting(address, port);

	return fd < 0 ? fd : connection_open_server(connection, fd) ?: -EAGAIN;
}

static int connection_state(const struct connection *connection)
{
	struct pollfd watched = { .fd = connection->server.fd, .events = POLLOUT };
	socklen_t size = sizeof(int);
	int code = 0;

	if (poll(&watched, 1, 0) <= 0)
		return -EAGAIN;
	return getsockopt(watched.fd, SOL_SOCKET, SO_ERROR, &code, &size) < 0 ? -errno : -code;
}

/* With no address rule on either, the layers say of both what they say of the name. */
static bool can_substitute(const struct connection *connection, const uint8_t address[16])
{
	const struct sandbox *sandbox = connection->sandbox;

	FOR_EACH(layer, &sandbox->layers)
		if (find_address_rule(layer->policy, address, connection->port) ||
		    find_address_rule(layer->policy, connection->address, connection->port))
			return false;
	return memcmp(address, connection->address, sizeof(connection->address)) != 0 &&
	       route_find(sandbox, connection->name, address) == connection->route;
}

/* The other family comes first, since a whole family is what most often fails. */
static void find_spares(const struct connection *connection, struct dial *dial)
{
	const struct sandbox *sandbox = connection->sandbox;
	uint8_t known[KNOWN_ADDRESSES][16];

	dial->has_spares = true;
	if (connection->route == ROUTE_UNRESOLVED)
		return;
	const size_t count = route_addresses_of(sandbox, connection->name, known, KNOWN_ADDRESSES);

	for (int same = 0; same < 2; same++)
		for (size_t i = 0; i < count && dial->spare_count < SPARE_ADDRESSES; i++)
			if ((address_is_ipv4(known[i]) == address_is_ipv4(connection->address)) ==
				    same &&
			    can_substitute(connection, known[i]))
				memcpy(dial->spares[dial->spare_count++], known[i],
				       sizeof(known[i]));
	/* It may only have been slow, so it gets the time that is left. */
	if (dial->spare_count)
		memcpy(dial->spares[dial->spare_count++], connection->address,
		       sizeof(connection->address));
}

/* The client's connect() has succeeded already, so it will not try the name's other addresses. */
static int connect_directly(struct connection *connection, struct dial *dial)
{
	const bool is_new = !channel_is_open(&connection->server);
	int result = is_new ? try_address(connection, connection->address, connection->port)
			    : connection_state(connection);

	if (is_new)
		connection->alarm = deadline_in(ATTEMPT_MS);
	while (result < 0 && (result != -EAGAIN || !deadline_left(connection->alarm))) {
		if (!dial->has_spares)
			find_spares(connection, dial);
		connection->alarm = DEADLINE_NEVER;
		if (dial->spares_tried == dial->spare_count)
			break;
		result = try_address(connection, dial->spares[dial->spares_tried++],
				     connection->port);
		connection->alarm = deadline_in(ATTEMPT_MS);
	}
	return result;
}

static int connect_to_proxy(struct connection *connection)
{
	const struct gateway_settings *settings = &connection->sandbox->gateway->settings;

	if (channel_is_open(&connection->server))
		return connection_state(connection);
	return settings->proxy_port
		       ? try_address(connection, settings->proxy_address, settings->proxy_port)
		       : -EDESTADDRREQ;
}

/* The proxy is given the name that was judged, so it reaches no other. */
static void ask_proxy(struct connection *connection)
{
	const char *credential = connection->sandbox->gateway->proxy_credential;
	struct buffer *out = &connection->server.out;

	buffer_printf(out, "CONNECT %s:%u HTTP/1.1\r\nHost: %s:%u\r\n", connection->name,
		      connection->port, connection->name, connection->port);
	if (credential)
		buffer_printf(out, "Proxy-Authorization: Basic %s\r\n", credential);
	buffer_add_text(out, "\r\n");
}

static int await_proxy(struct connection *connection, struct http_message *reply,
		       struct error *error)
{
	channel_fill(&connection->server);
	const int result = http_message_read_head(reply, &connection->server.in);

	if (result == -EAGAIN && !connection->server.ended)
		return result;
	if (result < 0)
		return fail(error, -EPROTO, "the upstream proxy gave no proper answer");
	if (reply->parser.status_code / 100 != 2)
		return fail(error, -ECONNREFUSED, "the upstream proxy answered %u %s",
			    reply->parser.status_code,
			    http_status_phrase(reply->parser.status_code));
	return 0;
}

static int start_tls(struct connection *connection, struct error *error)
{
	struct gateway *gateway = connection->sandbox->gateway;

	gateway->verifying = gateway->verifying ?: verifying_context_new(NULL);
	if (channel_start_tls(&connection->server,
			      verifying_client_new(gateway->verifying, connection->name,
						   connection->kind == PART_STREAM)))
		return fail(error, -ENOMEM, "TLS could not be set up");
	return 0;
}

static int shake_hands(struct connection *connection, struct error *error)
{
	const int result = channel_handshake(&connection->server);

	if (result != -EPROTO)
		return result;
	const long verified = SSL_get_verify_result(connection->server.tls);

	if (verified != X509_V_OK)
		return fail(error, -EKEYREJECTED, "the server's certificate is not trusted (%s)",
			    X509_verify_cert_error_string(verified));
	return fail(error, result, "TLS with the server failed (%s)",
		    ERR_reason_error_string(ERR_peek_error()) ?: "it hung up");
}

static int advance(struct connection *connection, enum dial_kind kind, struct error *error)
{
	struct dial *dial = (struct dial *)connection->dial;
	int result = 0;

	if (dial->stage == STAGE_CONNECTING) {
		result = dial_uses_proxy(connection) ? connect_to_proxy(connection)
						     : connect_directly(connection, dial);
		if (result < 0)
			return result == -EAGAIN ? result : unreachable(connection, result, error);
		connection->alarm = DEADLINE_NEVER;
		dial->stage = STAGE_REACHED;
		if (dial_uses_proxy(connection) && kind != DIAL_HTTP) {
			ask_proxy(connection);
			dial->stage = STAGE_ASKING_PROXY;
		}
	}
	if (dial->stage == STAGE_ASKING_PROXY)
		result = await_proxy(connection, &dial->reply, error);
	if (result < 0 || kind != DIAL_VERIFIED)
		return result;
	if (dial->stage != STAGE_SHAKING_HANDS)
		result = start_tls(connection, error);
	dial->stage = STAGE_SHAKING_HANDS;
	return result ?: shake_hands(connection, error);
}

int dial_server(struct connection *connection, enum dial_kind kind, struct error *error)
{
	if (!connection->dial && channel_is_open(&connection->server))
		return 0;
	connection->dial = connection->dial ?: dial_new();
	int result = advance(connection, kind, error);

	if (result == -EAGAIN && connection_is_late(connection))
		result = unreachable(connection, -ETIMEDOUT, error);
	if (result == -EAGAIN)
		return result;
	((struct dial *)connection->dial)->overdue = DEADLINE_NEVER;
	dial_free(connection, TAKE(connection->dial));
	if (result < 0)
		connection_close_server(connection);
	if (result < 0 && result != -EKEYREJECTED)
		dial_report(connection, error->text);
	return result;
}
