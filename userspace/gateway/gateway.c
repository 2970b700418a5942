#include "gateway/gateway.h"

#include <errno.h>
#include <openssl/err.h>
#include <signal.h>
#include <string.h>

#include "cgfence/limits.h"
#include "gateway/proxy/consent.h"
#include "gateway/proxy/greeting.h"
#include "gateway/tls/contexts.h"

/* The last quarter of the connections is kept for sandboxes that have fewer than this. */
#define MODEST_CONNECTIONS 16

static void adopt_settings(struct gateway *gateway, const struct gateway_settings *given)
{
	struct gateway_settings *settings = &gateway->settings;
	const char *login = given->proxy_login;

	*settings = *given;
	settings->proxy_login = settings->ca_file = NULL;
	settings->connections = given->connections ?: LIMIT_WEB_CONNECTIONS;
	settings->tenant_connections =
		given->tenant_connections ?: LIMIT_WEB_CONNECTIONS_PER_SANDBOX;
	settings->greeting_ms = given->greeting_ms ?: LIMIT_WEB_GREETING_SECONDS * 1000;
	settings->silence_ms = given->silence_ms ?: LIMIT_WEB_SILENCE_SECONDS * 1000;
	free(gateway->proxy_credential);
	gateway->proxy_credential = login && *login ? base64_encode(login, strlen(login)) : NULL;
}

struct gateway *gateway_new(struct event_base *base)
{
	struct gateway *gateway = xcalloc(1, sizeof(*gateway));

	/* Neither splice() nor OpenSSL can say MSG_NOSIGNAL. */
	signal(SIGPIPE, SIG_IGN);
	gateway->base = base;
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

struct tenant *tenant_new(struct gateway *gateway, const struct tenant_hooks *hooks, void *context,
			  const uint8_t seed[AUTHORITY_SEED_BYTES])
{
	struct tenant *tenant = xcalloc(1, sizeof(*tenant));

	tenant->gateway = gateway;
	tenant->hooks = *hooks;
	tenant->context = context;
	memcpy(tenant->authority.seed, seed, AUTHORITY_SEED_BYTES);
	LIST_INIT(&tenant->visits);
	return tenant;
}

void tenant_free(struct tenant *tenant)
{
	if (!tenant)
		return;
	while (!LIST_EMPTY(&tenant->visits))
		visit_free(LIST_FIRST(&tenant->visits));
	free(tenant->layers.items);
	vault_done(&tenant->vault);
	authority_done(&tenant->authority);
	free(tenant);
}

void tenant_set_layers(struct tenant *tenant, const struct gateway_layer *layers, size_t count)
{
	tenant->layers.count = 0;
	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(&tenant->layers, layers[i]);
}

int tenant_set_secrets(struct tenant *tenant, const struct gateway_secret *secrets, size_t count)
{
	return vault_fill(&tenant->vault, secrets, count);
}

char *tenant_certificate(struct tenant *tenant)
{
	return authority_certificate(tenant->authority.seed);
}

static bool has_room(const struct tenant *tenant)
{
	const struct gateway *gateway = tenant->gateway;
	const size_t all = gateway->settings.connections;

	return tenant->visit_count < gateway->settings.tenant_connections &&
	       gateway->visit_count <
		       (tenant->visit_count < MODEST_CONNECTIONS ? all : all / 4 * 3);
}

void tenant_serve(struct tenant *tenant, int fd, const uint8_t address[16], uint16_t port,
		  uint64_t peer)
{
	const bool welcome = has_room(tenant);
	struct visit *visit = visit_new(tenant, fd, address, port, peer);

	if (!visit)
		return;
	if (welcome) {
		greeting_begin(visit);
		visit_run(visit);
		return;
	}
	free(consent_object(visit, NULL, NULL, "too many web connections are open"));
	visit_free(visit);
}

size_t tenant_connection_count(const struct tenant *tenant)
{
	return tenant->visit_count;
}
