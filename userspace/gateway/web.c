/* Hands web connections to the gateway, and tells it what it cannot know. */
#include <errno.h>
#include <openssl/crypto.h>
#include <string.h>

#include "base/text.h"
#include "gateway/service.h"

#define PROXY_RETRY_SECONDS 2
#define PROXY_REFRESH_SECONDS 60
#define TEXT_BYTES 4096

bool web_is_proxied(const struct service *service, const char *name)
{
	FOR_EACH(pattern, &service->no_proxy)
		if (host_pattern_matches(*pattern, name))
			return false;
	return json_get_text(service->settings, "proxy") != NULL;
}

static int configure(struct service *service, const struct address *proxy, struct error *error)
{
	AUTO_FREE char *login = json_to_bytes(json_object_get(service->settings, "proxy_login"));
	AUTO_FREE char *ca_file = json_to_bytes(json_object_get(service->settings, "ca_file"));
	struct gateway_settings settings = { .ca_file = ca_file };

	if (proxy) {
		memcpy(settings.proxy_address, proxy->bytes, sizeof(settings.proxy_address));
		settings.proxy_port = (uint16_t)json_get_integer(service->settings, "proxy_port");
		settings.proxy_login = login;
	}
	const int result = gateway_configure(service->gateway, &settings, error);
	service->proxy_is_known |= proxy && result == 0;
	return result;
}

static void on_proxy_address(void *context, struct dns_answer answer)
{
	struct service *service = context;
	struct error unused;
	const bool found =
		answer.addresses.count && configure(service, answer.addresses.items, &unused) == 0;

	evtimer_add(service->proxy_timer,
		    &((struct timeval){ found ? PROXY_REFRESH_SECONDS : PROXY_RETRY_SECONDS, 0 }));
	dns_answer_done(&answer);
}

static void find_proxy(evutil_socket_t fd, short what, void *context)
{
	struct service *service = context;

	(void)fd, (void)what;
	upstream_ask(&service->upstream, json_get_text(service->settings, "proxy"), LDNS_RR_TYPE_A,
		     on_proxy_address, service);
}

int web_configure(struct service *service, json_t *settings, struct error *error)
{
	const char *proxy = json_get_text(settings, "proxy");
	struct address address;

	service->settings = json_incref(settings);
	service->upstream.impatient = proxy != NULL;
	json_to_strlist(json_object_get(settings, "no_proxy"), &service->no_proxy);
	const bool is_address = proxy && address_from_text(proxy, &address);
	const int result = configure(service, is_address ? &address : NULL, error);
	if (result == 0 && proxy && !is_address) {
		service->proxy_timer = evtimer_new(service->base, find_proxy, service);
		find_proxy(-1, 0, service);
	}
	return result;
}

static const struct lease *lease_at(const struct customer *customer, const uint8_t bytes[16],
				    const char *name)
{
	struct address address;

	memcpy(address.bytes, bytes, sizeof(address.bytes));
	return lease_find(customer->leases, &address, name);
}

static enum gateway_route route(void *context, const char *name, const uint8_t address[16],
				uint16_t port)
{
	const struct customer *customer = context;
	const struct lease *lease = lease_at(customer, address, name);

	(void)port;
	if (!lease)
		return GATEWAY_UNRESOLVED;
	if (lease->flags & LEASE_PRIVATE)
		return GATEWAY_PRIVATE;
	if (web_is_proxied(customer->service, name))
		return customer->service->proxy_is_known ? GATEWAY_PROXY : GATEWAY_UNRESOLVED;
	return lease->flags & LEASE_PLACEHOLDER ? GATEWAY_UNRESOLVED : GATEWAY_DIRECT;
}

static const char *name_at(void *context, const uint8_t address[16], uint16_t port)
{
	static char name[HOST_NAME_BYTES + 1];
	const struct lease *lease = lease_at(context, address, NULL);

	(void)port;
	return lease ? memcpy(name, lease->name, HOST_NAME_BYTES) : NULL;
}

static size_t addresses_of(void *context, const char *name, uint8_t (*ret)[16], size_t most)
{
	const struct leases *leases = ((const struct customer *)context)->leases;
	const uint32_t held = leases ? __atomic_load_n(&leases->count, __ATOMIC_ACQUIRE) : 0;
	const uint64_t now = boot_time_now();
	size_t count = 0;

	for (uint32_t i = 0; i < held && count < most; i++)
		if (leases->items[i].deadline > now && text_equal(leases->items[i].name, name))
			memcpy(ret[count++], leases->items[i].address.bytes, sizeof(*ret));
	return count;
}

static json_t *cut_text(const char *bytes)
{
	AUTO_FREE char *start = bytes ? xstrndup(bytes, TEXT_BYTES) : NULL;

	return json_from_bytes(start);
}

static bool cites_a_denial(const struct gateway_denial *denial)
{
	if (!denial->rule || !denial->layer)
		return false;
	FOR_EACH(rule, &denial->layer->policy->hosts)
		if (&rule->source == denial->rule)
			return rule->deny;
	return true;
}

static void denied(void *context, uint64_t peer, const struct gateway_denial *denial)
{
	const struct customer *customer = context;
	struct orig_dst_key key;
	struct orig_dst orig_dst;

	memcpy(&key, &peer, sizeof(key));
	orig_dst_find(customer->service, &key, &orig_dst);
	customer_report(customer, &orig_dst,
			json_pack("{ss ss? ss so so si so so sb sb sb sb}", "op", "web", "layer",
				  denial->layer ? denial->layer->title : NULL, "act", denial->op,
				  "target", cut_text(denial->target), "host",
				  cut_text(denial->host), "port", denial->port, "message",
				  cut_text(denial->message), "rule",
				  cut_text(denial->rule ? denial->rule->text : NULL), "denies",
				  cites_a_denial(denial), "by_policy", denial->layer != NULL,
				  "audited", denial->audited, "grantable",
				  denial->grantable && denial->layer &&
					  denial->layer->policy == customer->policies.items));
}

static void set_secrets(struct customer *customer)
{
	const json_t *list = json_object_get(customer->description, "secrets");
	const size_t count = json_array_size(list);
	AUTO_FREE struct gateway_secret *secrets = xcalloc(count + 1, sizeof(*secrets));
	AUTO_FREE struct secret_rule *rules = xcalloc(count + 1, sizeof(*rules));
	AUTO_STRLIST struct strlist texts = { 0 };

	for (size_t i = 0; i < count; i++) {
		const json_t *entry = json_array_get(list, i);
		const json_t *secret = json_object_get(entry, "secret");

		strlist_adopt(&texts, json_to_bytes(json_object_get(secret, "stand_in")));
		strlist_adopt(&texts, json_to_bytes(json_object_get(secret, "value")));
		strlist_adopt(&texts, json_to_bytes(json_object_get(entry, "name")));
		char *const *own = texts.items + 3 * i;
		rules[i] = (struct secret_rule){ "",
						 own[2],
						 { (uint16_t)json_get_integer(entry, "first"),
						   (uint16_t)json_get_integer(entry, "last") },
						 { "", "", NULL } };
		secrets[i] =
			(struct gateway_secret){ own[0], own[1], &rules[i],
						 (unsigned)json_get_integer(entry, "distance") };
	}
	if (tenant_set_secrets(customer->tenant, secrets, count) < 0)
		tenant_set_secrets(customer->tenant, secrets, 0);
}

void web_update(struct customer *customer)
{
	if (!customer->tenant)
		return;
	tenant_set_layers(customer->tenant, customer->layers.items, customer->layers.count);
	set_secrets(customer);
}

void web_serve(struct customer *customer, int fd, const struct orig_dst *orig_dst,
	       const struct orig_dst_key *key)
{
	static const struct tenant_hooks hooks = { route, name_at, denied, addresses_of };
	const char *hex = json_get_text(customer->description, "seed");
	uint8_t seed[AUTHORITY_SEED_BYTES];
	uint64_t peer;

	_Static_assert(sizeof(peer) == sizeof(*key), "an arrival's key travels as the peer");
	if (!customer->tenant) {
		if (!hex || !OPENSSL_hexstr2buf_ex(seed, sizeof(seed), NULL, hex, '\0'))
			arc4random_buf(seed, sizeof(seed));
		customer->tenant = tenant_new(customer->service->gateway, &hooks, customer, seed);
		web_update(customer);
	}
	memcpy(&peer, key, sizeof(peer));
	tenant_serve(customer->tenant, fd, (const uint8_t *)orig_dst->destination.address,
		     (uint16_t)orig_dst->destination.port, peer);
}
