/*
 * The gateway without a kernel: what arrives at a sandbox's loopback address is taken to be aimed
 * at the same port of 127.0.0.1. Each line of standard input is a JSON command and gets one reply;
 * denials go to the file named by the argument.
 */
#include <arpa/inet.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "gateway/gateway.h"
#include "rules/hosts.h"

#define MOST 4

struct box {
	struct tenant *tenant;
	struct evconnlistener *listener;
	uint16_t port;
	struct policy policies[MOST];
};

static const uint8_t loopback[16] = { [10] = 0xff, 0xff, 127, 0, 0, 1 };
static struct event_base *base;
static struct gateway *gateway;
static struct box boxes[MOST];
static bool proxied;
static FILE *denials;

static void print(FILE *file, json_t *json)
{
	AUTO_FREE char *line = json_to_line(json);

	fputs(line, file);
	fflush(file);
	json_decref(json);
}

static enum gateway_route route(void *box, const char *name, const uint8_t address[16],
				uint16_t port)
{
	(void)box, (void)address, (void)port;
	if (text_after(name, "private."))
		return GATEWAY_PRIVATE;
	return text_after(name, "elsewhere.") ? GATEWAY_UNRESOLVED
	       : proxied                      ? GATEWAY_PROXY
					      : GATEWAY_DIRECT;
}

static const char *name_at(void *box, const uint8_t address[16], uint16_t port)
{
	(void)box, (void)address, (void)port;
	return "code.example";
}

/* Every name has 127.0.0.1, and some have 127.0.0.9 too. */
static size_t addresses_of(void *box, const char *name, uint8_t (*ret)[16], size_t most)
{
	(void)box, (void)most;
	memcpy(ret[0], loopback, sizeof(loopback));
	memcpy(ret[1], loopback, sizeof(loopback));
	ret[1][15] = 9;
	return text_after(name, "twice.") ? 2 : 1;
}

static void denied(void *box, uint64_t peer, const struct gateway_denial *denial)
{
	(void)box, (void)peer;
	print(denials, json_pack("{ss so ss ss? ss? sb sb}", "op", denial->op, "target",
				 json_from_bytes(denial->target), "message", denial->message,
				 "layer", denial->layer ? denial->layer->title : NULL, "rule",
				 denial->rule ? denial->rule->text : NULL, "audited",
				 denial->audited, "grantable", denial->grantable));
}

static void accepted(struct evconnlistener *listener, int fd, struct sockaddr *from, int size,
		     void *context)
{
	const struct box *box = context;

	(void)listener, (void)from, (void)size;
	tenant_serve(box->tenant, fd, loopback, box->port, 0);
}

static void add_rule(struct policy *policy, const json_t *json)
{
	const char *name = json_get_text(json, "host");
	const json_int_t lifetime_ms = json_get_integer(json, "lifetime_ms");
	const struct port_range ports = { 1, UINT16_MAX };

	if (!name) {
		ARRAY_PUSH(&policy->addresses,
			   (struct address_rule){ .prefix = 128, .ports = ports });
		memcpy(policy->addresses.items[0].address, loopback, sizeof(loopback));
		return;
	}
	struct host_rule *rule = ARRAY_ADD(&policy->hosts);

	*rule = (struct host_rule){
		.deny = json_is_true(json_object_get(json, "deny")),
		.name = xstrdup(name),
		.ports = ports,
		.may_be_private = json_is_true(json_object_get(json, "private")),
		.limits_push = json_object_get(json, "push"),
		.expires = lifetime_ms ? boot_time_now() + (uint64_t)lifetime_ms * 1000000 : 0,
		.source = { xstrdup(name), NULL, json_to_bytes(json_object_get(json, "reason")) },
	};
	json_to_strlist(json_object_get(json, "methods"), &rule->methods);
	json_to_strlist(json_object_get(json, "paths"), &rule->paths);
	json_to_strlist(json_object_get(json, "push"), &rule->push);
}

static void set_layers(struct box *box, const json_t *list)
{
	static const char *const titles[MOST] = { "the policy", "the parent", "the ceiling" };
	struct gateway_layer layers[MOST];
	json_t *layer, *rule;
	size_t i, j;

	json_array_foreach(list, i, layer) {
		struct policy *policy = &box->policies[i];

		policy_done(policy);
		*policy = (struct policy){ .audit = json_is_true(json_object_get(layer, "audit")) };
		json_array_foreach(json_object_get(layer, "rules"), j, rule)
			add_rule(policy, rule);
		layers[i] = (struct gateway_layer){ policy, titles[i],
						    json_is_true(json_object_get(layer, "open")) };
	}
	tenant_set_layers(box->tenant, layers, json_array_size(list));
}

static int set_secrets(struct box *box, const json_t *list)
{
	struct gateway_secret secrets[MOST];
	struct secret_rule rules[MOST];
	json_t *secret;
	size_t i;

	json_array_foreach(list, i, secret) {
		rules[i] = (struct secret_rule){ "TOKEN",
						 (char *)json_get_text(secret, "host"),
						 { 1, UINT16_MAX },
						 { "", "", NULL } };
		secrets[i] = (struct gateway_secret){ json_get_text(secret, "stand_in"),
						      json_get_text(secret, "value"), &rules[i],
						      json_get_integer(secret, "distance") };
	}
	return tenant_set_secrets(box->tenant, secrets, json_array_size(list));
}

static void box_done(struct box *box)
{
	tenant_free(box->tenant);
	if (box->listener)
		evconnlistener_free(box->listener);
	for (size_t i = 0; i < MOST; i++)
		policy_done(&box->policies[i]);
	*box = (struct box){ 0 };
}

static void box_open(struct box *box, uint16_t port)
{
	static const struct tenant_hooks hooks = { route, name_at, denied, addresses_of };
	const uint8_t number = (uint8_t)(box - boxes), seed[AUTHORITY_SEED_BYTES] = { number };
	const struct sockaddr_in place = {
		AF_INET, htons(port), { htonl(0x7f000002 + number) }, { 0 }
	};

	box_done(box);
	box->port = port;
	box->tenant = tenant_new(gateway, &hooks, box, seed);
	box->listener = evconnlistener_new_bind(base, accepted, box,
						LEV_OPT_CLOSE_ON_FREE | LEV_OPT_REUSEABLE, 1024,
						(const struct sockaddr *)&place, sizeof(place));
	if (!box->listener)
		abort();
}

static json_t *configure(const json_t *json)
{
	struct gateway_settings settings = {
		.proxy_port = json_get_integer(json, "proxy_port"),
		.proxy_login = json_get_text(json, "proxy_login"),
		.ca_file = json_get_text(json, "ca_file"),
		.connections = json_get_integer(json, "connections"),
		.tenant_connections = json_get_integer(json, "tenant_connections"),
		.greeting_ms = json_get_integer(json, "greeting_ms"),
		.silence_ms = json_get_integer(json, "silence_ms"),
	};
	struct error error;

	memcpy(settings.proxy_address, loopback, sizeof(loopback));
	proxied = settings.proxy_port;
	return gateway_configure(gateway, &settings, &error) ? json_string(error.text)
							     : json_null();
}

static json_t *obey(const json_t *command)
{
	struct box *box = &boxes[json_get_integer(command, "box")];

	if (json_object_get(command, "settings"))
		return configure(json_object_get(command, "settings"));
	if (json_object_get(command, "port")) {
		box_open(box, (uint16_t)json_get_integer(command, "port"));
		AUTO_FREE char *certificate = tenant_certificate(box->tenant);

		return json_string(certificate);
	}
	if (json_object_get(command, "secrets"))
		return json_integer(set_secrets(box, json_object_get(command, "secrets")));
	if (json_object_get(command, "layers"))
		set_layers(box, json_object_get(command, "layers"));
	return json_integer((json_int_t)tenant_connection_count(box->tenant));
}

static void read_command(int fd, short what, void *unused)
{
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	(void)fd, (void)what, (void)unused;
	if (getline(&line, &size, stdin) < 0) {
		event_base_loopbreak(base);
		return;
	}
	json_t *command = json_loads(line, 0, NULL);

	print(stdout, json_pack("[o]", obey(command)));
	json_decref(command);
}

int main(int argc, char **argv)
{
	denials = argc == 2 ? fopen(argv[1], "w") : NULL;
	if (!denials)
		return 2;
	base = event_base_new();
	gateway = gateway_new(base);
	struct event *commands = event_new(base, 0, EV_READ | EV_PERSIST, read_command, NULL);

	event_add(commands, NULL);
	event_base_dispatch(base);
	event_free(commands);
	for (size_t i = 0; i < MOST; i++)
		box_done(&boxes[i]);
	gateway_free(gateway);
	event_base_free(base);
	return fclose(denials);
}
