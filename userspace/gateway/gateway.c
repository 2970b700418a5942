#include "gateway/gateway.h"

#include <errno.h>
#include <openssl/err.h>
#include <signal.h>
#include <string.h>

#include "base/deadline.h"
#include "cgfence/limits.h"
#include "gateway/listeners.h"
#include "gateway/protocol.h"
#include "gateway/proxy/connection.h"
#include "gateway/tls/contexts.h"

static void adopt_settings(struct gateway *gateway, const struct gateway_settings *given)
{
	struct gateway_settings *settings = &gateway->settings;
	const char *login = given->proxy_login;

	*settings = *given;
	settings->proxy_login = settings->ca_file = NULL;
	settings->connections = given->connections ?: LIMIT_WEB_CONNECTIONS;
	settings->sandbox_connections =
		given->sandbox_connections ?: LIMIT_WEB_CONNECTIONS_PER_SANDBOX;
	settings->sandbox_streams = given->sandbox_streams ?: LIMIT_HTTP2_STREAMS_PER_SANDBOX;
	settings->handshake_ms = given->handshake_ms ?: LIMIT_WEB_GREETING_SECONDS * 1000;
	settings->silence_ms = given->silence_ms ?: LIMIT_WEB_SILENCE_SECONDS * 1000;
	free(gateway->proxy_credential);
	gateway->proxy_credential = login && *login ? base64_encode(login, strlen(login)) : NULL;
}

static void on_exit_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	const struct gateway *gateway = context;

	event_base_loopbreak(gateway->base);
}

void gateway_plan_exit(struct gateway *gateway)
{
	if (gateway->is_draining && !gateway->connection_count)
		evtimer_add(gateway->exit_timer, &((struct timeval){ 0, 0 }));
	else if (LIST_EMPTY(&gateway->sandboxes))
		evtimer_add(gateway->exit_timer, &((struct timeval){ GATEWAY_IDLE_SECONDS, 0 }));
	else
		evtimer_del(gateway->exit_timer);
}

void gateway_drain(struct gateway *gateway)
{
	struct sandbox *sandbox;

	gateway->is_draining = true;
	gateway->drain_deadline = deadline_in(GATEWAY_DRAIN_MS);
	LIST_FOREACH(sandbox, &gateway->sandboxes, siblings) {
		listeners_close(sandbox);
		connections_drain(sandbox);
	}
	gateway_plan_exit(gateway);
}

struct gateway *gateway_new(struct event_base *base)
{
	struct gateway *gateway = xcalloc(1, sizeof(*gateway));

	/* Neither splice() nor OpenSSL can say MSG_NOSIGNAL. */
	signal(SIGPIPE, SIG_IGN);
	gateway->base = gateway->upstream.base = base;
	gateway->orig_dsts = -1;
	gateway->exit_timer = evtimer_new(base, on_exit_timer, gateway);
	gateway_plan_exit(gateway);
	adopt_settings(gateway, &(struct gateway_settings){ 0 });
	return gateway;
}

int gateway_configure(struct gateway *gateway, const struct gateway_settings *settings,
		      struct error *error)
{
	ERR_clear_error();
	SSL_CTX *verifying = settings->ca_file ? verifying_context_new(settings->ca_file) : NULL;

	if (settings->ca_file && !verifying)
		return fail(
			error, -EINVAL,
			"cannot load certificates from %s (%s): name a PEM file that every user "
			"can read",
			settings->ca_file,
			ERR_SYSTEM_ERROR(ERR_peek_error())
				? strerror(ERR_GET_REASON(ERR_peek_error()))
				: "it holds none");
	SSL_CTX_free(gateway->verifying);
	gateway->verifying = verifying;
	adopt_settings(gateway, settings);
	return 0;
}

void gateway_free(struct gateway *gateway)
{
	if (!gateway)
		return;
	while (!LIST_EMPTY(&gateway->sandboxes))
		sandbox_end(LIST_FIRST(&gateway->sandboxes));
	event_free(gateway->exit_timer);
	for (size_t i = 0; i < gateway->spare_pipe_count; i++) {
		close_fd(&gateway->spare_pipes[i][0]);
		close_fd(&gateway->spare_pipes[i][1]);
	}
	SSL_CTX_free(gateway->hello);
	SSL_CTX_free(gateway->serving);
	SSL_CTX_free(gateway->verifying);
	free(gateway->proxy_credential);
	free(gateway);
}
