#include "gateway/settings.h"

#include <string.h>

#include "rules/hosts.h"

#define PROXY_RETRY_SECONDS 2
#define PROXY_REFRESH_SECONDS 60

bool gateway_is_proxied(const struct gateway *gateway, const char *name)
{
	FOR_EACH(pattern, &gateway->no_proxy)
		if (host_pattern_matches(*pattern, name))
			return false;
	return json_get_text(gateway->settings_message, "proxy") != NULL;
}

static int configure(struct gateway *gateway, const struct address *proxy, struct error *error)
{
	AUTO_FREE char *login =
		json_to_bytes(json_object_get(gateway->settings_message, "proxy_login"));
	AUTO_FREE char *ca_file =
		json_to_bytes(json_object_get(gateway->settings_message, "ca_file"));
	struct gateway_settings settings = { .ca_file = ca_file };

	if (proxy) {
		memcpy(settings.proxy_address, proxy->bytes, sizeof(settings.proxy_address));
		settings.proxy_port =
			(uint16_t)json_get_integer(gateway->settings_message, "proxy_port");
		settings.proxy_login = login;
	}
	const int result = gateway_configure(gateway, &settings, error);
	gateway->proxy_is_known |= proxy && result == 0;
	return result;
}

static void on_proxy_address(void *context, struct dns_answer answer)
{
	struct gateway *gateway = context;
	struct error unused;
	const bool found =
		answer.addresses.count && configure(gateway, answer.addresses.items, &unused) == 0;

	evtimer_add(gateway->proxy_timer,
		    &((struct timeval){ found ? PROXY_REFRESH_SECONDS : PROXY_RETRY_SECONDS, 0 }));
	dns_answer_done(&answer);
}

static void find_proxy(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct gateway *gateway = context;

	upstream_ask(&gateway->upstream, json_get_text(gateway->settings_message, "proxy"),
		     LDNS_RR_TYPE_A, on_proxy_address, gateway);
}

int gateway_read_settings(struct gateway *gateway, json_t *settings, struct error *error)
{
	const char *proxy = json_get_text(settings, "proxy");
	struct address address;

	gateway->settings_message = json_incref(settings);
	gateway->upstream.impatient = proxy != NULL;
	json_to_strlist(json_object_get(settings, "no_proxy"), &gateway->no_proxy);
	const bool is_address = proxy && address_from_text(proxy, &address);
	const int result = configure(gateway, is_address ? &address : NULL, error);
	if (result == 0 && proxy && !is_address) {
		gateway->proxy_timer = evtimer_new(gateway->base, find_proxy, gateway);
		find_proxy(-1, 0, gateway);
	}
	return result;
}
